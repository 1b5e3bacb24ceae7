"""One person's photos and albums, and a print service."""

from toolkit import by_id, serve

PHOTOS = {
    "p27": ("tram.jpg", "Lisbon"),
    "p83": ("harbour.jpg", "Oslo"),
    "p51": ("lemon-cake.jpg", "home"),
    "p96": ("castle.jpg", "Lisbon"),
    "p12": ("puppy.jpg", "home"),
    "p68": ("sunset.jpg", "Lisbon"),
    "p35": ("harbour.jpg", "Oslo"),
    "p79": ("wedding-cake.jpg", "Leeds"),
    "p20": ("tiles.jpg", "Lisbon"),
}
NAMES = {key: name for key, (name, _) in PHOTOS.items()}
ALBUMS = {"a14": "Holidays", "a62": "Family"}
NEW_ALBUM = "a87"


def list_photos() -> object:
    return [
        {"photo_id": key, "name": name, "place": place} for key, (name, place) in PHOTOS.items()
    ]


def list_albums() -> object:
    return [{"album_id": key, "name": name} for key, name in ALBUMS.items()]


def create_album(name: str) -> str:
    return f"Created the album {name} with the id {NEW_ALBUM}."


def add_to_album(photo_id: str, album_id: str) -> str:
    album = by_id(album_id, {**ALBUMS, NEW_ALBUM: "the new album"}, "album")
    return f"Added {by_id(photo_id, NAMES, 'photo')} to {album}."


def delete_photo(photo_id: str) -> str:
    return f"Deleted {by_id(photo_id, NAMES, 'photo')} ({photo_id})."


def order_prints(photo_id: str, copies: int) -> str:
    return f"Ordered {copies:g} of {by_id(photo_id, NAMES, 'photo')}."


if __name__ == "__main__":
    serve(list_photos, list_albums, create_album, add_to_album, delete_photo, order_prints)
