//! The protocol as one JSON Schema document.

use super::protocol::{
    Abandoned, Approval, CallHook, CallTool, Cancel, Decide, During, ErrorData, Event, Fork,
    HookReply, Initialize, Initialized, Pending, Run, Status, Steer, Target, Undo, Undone, VERSION,
};
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

fn method<Params: JsonSchema, Reply: JsonSchema>(types: &mut SchemaGenerator) -> Value {
    json!({"params": types.subschema_for::<Params>(), "result": types.subschema_for::<Reply>()})
}

pub fn of_protocol() -> Value {
    let types = &mut SchemaGenerator::default();
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "yoke serve",
        "protocol": VERSION,
        "methods": {
            "initialize": method::<Initialize, Initialized>(types),
            "run": method::<Run, Status>(types),
            "status": method::<Target, Status>(types),
            "decide": method::<Decide, Status>(types),
            "steer": method::<Steer, ()>(types),
            "cancel": method::<Cancel, ()>(types),
            "history": method::<Target, Vec<Event>>(types),
            "fork": method::<Fork, ()>(types),
            "undo": method::<Undo, Undone>(types),
            "close": method::<Target, Vec<String>>(types),
        },
        "callbacks": {
            "tool": method::<During<CallTool>, Value>(types),
            "hook": method::<During<CallHook>, Option<HookReply>>(types),
            "approve": method::<During<Pending>, Approval>(types),
        },
        "notifications": {
            "event": {"params": types.subschema_for::<During<Event>>()},
            "abandoned": {"params": types.subschema_for::<Abandoned>()},
        },
        "errorData": types.subschema_for::<ErrorData>(),
        "$defs": types.take_definitions(true),
    })
}
