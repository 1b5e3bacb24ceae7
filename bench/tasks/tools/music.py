"""A music player's playlists and speakers."""

from toolkit import by_name, serve

PLAYS = {
    "Paper Moons": 14,
    "Glass Harbour": 37,
    "Low Orbit": 22,
    "Copper Sky": 9,
    "Night Ferry": 41,
    "Slow Thaw": 6,
    "Velvet Static": 18,
    "Amber Road": 27,
}
PLAYLISTS = {
    "Workout": ["Paper Moons", "Glass Harbour", "Low Orbit"],
    "Dinner": ["Copper Sky", "Night Ferry", "Slow Thaw"],
    "Driving": ["Low Orbit", "Amber Road", "Paper Moons"],
    "Favourites": ["Night Ferry"],
}
CHANGES = [
    {"when": "last week", "action": "added", "song": "Amber Road", "playlist": "Driving"},
    {"when": "yesterday", "action": "removed", "song": "Velvet Static", "playlist": "Dinner"},
    {"when": "today", "action": "added", "song": "Low Orbit", "playlist": "Workout"},
]
VOLUMES = {"kitchen": 35, "patio": 60, "bedroom": 20}


def playlist_name(playlist: str) -> str:
    names = {name: name for name in PLAYLISTS} | {"Favorites": "Favourites"}
    return by_name(playlist, names, "playlist")


def get_playlist(playlist: str) -> object:
    return [{"song": song, "plays": PLAYS[song]} for song in PLAYLISTS[playlist_name(playlist)]]


def playlist_history() -> object:
    return CHANGES


def list_speakers() -> object:
    return [{"speaker": speaker, "volume": volume} for speaker, volume in VOLUMES.items()]


def add_song(playlist: str, song: str) -> str:
    names = {name: name for name in PLAYS} | {"Glass Harbor": "Glass Harbour"}
    return f"Added {by_name(song, names, 'song')} to {playlist_name(playlist)}."


def remove_song(playlist: str, song: str) -> str:
    name = playlist_name(playlist)
    title = by_name(song, {title: title for title in PLAYLISTS[name]}, f"song in {name}")
    return f"Removed {title} from {name}."


def set_volume(speaker: str, volume: float) -> str:
    name = by_name(speaker, {name: name for name in VOLUMES}, "speaker")
    return f"Set the {name} speaker to volume {volume:g}."


if __name__ == "__main__":
    serve(get_playlist, playlist_history, list_speakers, add_song, remove_song, set_volume)
