//! Line sequences: mostly valid, because random bytes alone never reach `Ready`.

use std::fmt;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::client::{self, HANDSHAKE_VERSIONS, STATELESS_VERSION, VERSION_KEY};
use crate::host::{Answer, Script};
use crate::model::TOOLS;

/// One line, without its LF.
#[derive(Clone)]
pub struct Line(pub Vec<u8>);

impl fmt::Debug for Line {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}`", self.0.escape_ascii())
    }
}

impl From<Value> for Line {
    fn from(message: Value) -> Self {
        Self(message.to_string().into())
    }
}

pub fn lines() -> impl Strategy<Value = Vec<Line>> {
    let opening =
        select(&HANDSHAKE_VERSIONS).prop_map(|version| client::initialize(version).into());
    (vec(line(), 0..4), prop::option::weighted(0.8, opening), vec(line(), 0..14)).prop_map(
        |(before, opening, after)| before.into_iter().chain(opening).chain(after).collect(),
    )
}

pub fn script() -> impl Strategy<Value = Script> {
    let texts = &["{}", "[]", "[\n {\"pid\": 1}\r\n]", "null", "", "{\"cut", "[1]\nnote: partial"];
    let answer = prop_oneof![
        12 => select(texts).prop_map(|text| Answer::Text(text.into())),
        2 => any::<String>().prop_map(Answer::Text),
        1 => (0..300_usize).prop_map(Answer::Rows),
        2 => any::<String>().prop_map(Answer::Recoverable),
        1 => any::<String>().prop_map(Answer::Unknown),
        1 => any::<String>().prop_map(Answer::Fatal),
    ];
    vec(answer, 1..5).prop_map(Script)
}

pub fn stateless_request() -> impl Strategy<Value = Value> {
    let version =
        prop_oneof![6 => Just(json!(STATELESS_VERSION)), 1 => version(), 1 => any_value()];
    (request(), version).prop_map(|(request, version)| {
        let mut request = client::stateless(request);
        request["params"]["_meta"][VERSION_KEY] = version;
        request
    })
}

fn line() -> impl Strategy<Value = Line> {
    let framing = select(&[("\u{feff}", ""), ("", "\r"), (" \t", " ")]);
    let line = prop_oneof![
        24 => message().prop_map(Line::from),
        3 => vec(message(), 0..5).prop_map(|batch| Value::Array(batch).into()),
        2 => (message(), framing)
            .prop_map(|(message, (before, after))| Line(format!("{before}{message}{after}").into())),
        3 => (message(), any::<Index>(), 0..4, any::<u8>()).prop_map(damage_bytes),
        1 => vec(any::<u8>(), 0..12).prop_map(Line),
    ];
    line.prop_map(|mut line| {
        line.0.retain(|&byte| byte != b'\n');
        line
    })
}

fn message() -> impl Strategy<Value = Value> {
    let without_id = |mut request: Value| {
        request.as_object_mut().unwrap().remove("id");
        request
    };
    let response = (id(), select(&["result", "error"]), any_value())
        .prop_map(|(id, key, value)| json!({"jsonrpc": "2.0", "id": id, key: value}));
    let valid = prop_oneof![
        10 => request(),
        4 => stateless_request(),
        1 => request().prop_map(without_id),
        1 => response,
        4 => common_id().prop_map(client::cancel),
    ];
    let damage = (any::<Index>(), prop::option::of(any_value()));
    (valid, prop::option::weighted(0.3, damage)).prop_map(|(mut message, damage)| {
        if let Some((place, replacement)) = damage {
            damage_member(&mut message, place, replacement);
        }
        message
    })
}

fn request() -> impl Strategy<Value = Value> {
    let bare = |methods: &'static [&str]| {
        select(methods).prop_map(|method| client::request(method, json!({"cursor": null})))
    };
    let request = prop_oneof![
        2 => version().prop_map(|version| client::initialize(version.as_str().unwrap())),
        1 => any_value().prop_map(|version| client::request("initialize", json!({"protocolVersion": version}))),
        4 => bare(&["ping", "tools/list", "server/discover"]),
        1 => bare(&["resources/list", "Ping", "", "notifications/initialized"]),
        8 => tool_call(),
    ];
    (request, id(), prop::bool::weighted(0.2)).prop_map(|(mut request, id, wants_progress)| {
        request["id"] = id;
        if wants_progress {
            request["params"]["_meta"] = json!({"progressToken": 1});
        }
        request
    })
}

fn tool_call() -> impl Strategy<Value = Value> {
    (select(&TOOLS), any::<[bool; 3]>(), prop::bool::weighted(0.1)).prop_map(
        |((tool, declared), wanted, stray)| {
            let mut arguments = if stray { json!({"dry_run": true}) } else { json!({}) };
            for (argument, wanted) in declared.iter().zip(wanted) {
                if wanted || argument.starts_with('!') {
                    arguments[argument.trim_start_matches('!')] =
                        if *argument == "fields" { json!("name, cmd") } else { json!(100) };
                }
            }
            client::call(tool, arguments)
        },
    )
}

fn version() -> impl Strategy<Value = Value> {
    let versions = [&HANDSHAKE_VERSIONS[..], &[STATELESS_VERSION, "1999-01-01"]].concat();
    select(versions).prop_map(Value::from)
}

fn id() -> impl Strategy<Value = Value> {
    prop_oneof![
        6 => common_id(),
        1 => any::<i64>().prop_map(Value::from),
        1 => any::<u64>().prop_map(Value::from),
        1 => vec(any::<char>(), 0..4).prop_map(|id| String::from_iter(id).into()),
    ]
}

/// Few enough that a cancellation often names a request. Two of them are one id.
fn common_id() -> impl Strategy<Value = Value> {
    select(vec![json!(1), json!(1.0), json!("1"), json!(2)])
}

fn any_value() -> impl Strategy<Value = Value> {
    let values = json!([
        null, true, false, 0, 1, -1, 10.0, 10.5, 900, 1e30, 4_294_967_295_u32, "", " ", "0", "10",
        "80%", "x", "a\nb", "CWD", [], ["name"], [1], {}, {"a": {}}
    ]);
    select(values.as_array().unwrap().clone())
}

/// Replaces or removes one member, at any depth.
fn damage_member(message: &mut Value, place: Index, replacement: Option<Value>) {
    fn places(value: &Value, pointer: &str, found: &mut Vec<(String, String)>) {
        for (key, member) in value.as_object().into_iter().flatten() {
            found.push((pointer.into(), key.clone()));
            places(member, &format!("{pointer}/{}", key.replace('/', "~1")), found);
        }
    }
    let mut found = Vec::new();
    places(message, "", &mut found);
    let (pointer, key) = place.get(&found);
    let parent = message.pointer_mut(pointer).unwrap().as_object_mut().unwrap();
    match replacement {
        Some(value) => parent.insert(key.clone(), value),
        None => parent.remove(key),
    };
}

fn damage_bytes((message, place, how, byte): (Value, Index, i32, u8)) -> Line {
    let Line(mut bytes) = message.into();
    let place = place.index(bytes.len());
    match how {
        0 => bytes.truncate(place),
        1 => bytes[place] = byte,
        2 => bytes.insert(place, byte),
        _ => drop(bytes.remove(place)),
    }
    Line(bytes)
}
