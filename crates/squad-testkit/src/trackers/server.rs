//! HTTP over bare sockets, so that a connection can be cut after a request has taken effect.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Dialect, Request, Response, World};

#[derive(Clone, Debug)]
pub enum Fault {
    /// This is the answer, and nothing is done.
    Refuse(Response),
    /// The request takes effect, and this is the answer.
    Garble(Response),
    /// The request takes effect, and the connection closes.
    LoseReply,
    /// The real answer has this header in place of its own.
    Header(&'static str, String),
}

type When = Box<dyn Fn(&Request) -> bool + Send>;

#[derive(Default)]
pub(super) struct Traffic {
    pub faults: Vec<(Fault, When)>,
    pub log: Vec<(Request, u16)>,
    pub is_over: bool,
}

pub(super) fn serve(
    listener: &TcpListener,
    dialect: &'static Dialect,
    world: &Arc<Mutex<World>>,
    traffic: &Arc<Mutex<Traffic>>,
) {
    for stream in listener.incoming().flatten() {
        if traffic.lock().unwrap().is_over {
            return;
        }
        // An idle connection must not keep the world's folder alive.
        let (world, traffic) = (Arc::downgrade(world), traffic.clone());
        std::thread::spawn(move || -> Option<()> {
            let mut reader = BufReader::new(&stream);
            loop {
                let request = read(&mut reader)?;
                let world = world.upgrade()?;
                let response = respond(dialect, &mut world.lock().unwrap(), &traffic, request)?;
                drop(world);
                write(&stream, &response).ok()?;
            }
        });
    }
}

fn respond(
    dialect: &Dialect,
    world: &mut World,
    traffic: &Mutex<Traffic>,
    request: Request,
) -> Option<Response> {
    let mut traffic = traffic.lock().unwrap();
    let due = traffic.faults.iter().position(|(_, when)| when(&request));
    let mut answer = || answer(dialect, world, &request);
    let response = match due.map(|at| traffic.faults.remove(at).0) {
        None => Some(answer()),
        Some(Fault::Refuse(response)) => Some(response),
        Some(Fault::Garble(response)) => {
            answer();
            Some(response)
        }
        Some(Fault::LoseReply) => {
            answer();
            None
        }
        Some(Fault::Header(name, value)) => {
            let mut response = answer();
            response.headers.retain(|(it, _)| it != name);
            Some(response.header(name, &value))
        }
    };
    traffic
        .log
        .push((request, response.as_ref().map_or(0, |it| it.status)));
    response
}

fn answer(dialect: &Dialect, world: &mut World, request: &Request) -> Response {
    if token(request).as_ref() != Some(&world.token) {
        return Response::error(401, "Bad credentials");
    }
    let response = (dialect.answer)(world, request);
    if !dialect.has_tags || request.method != "GET" || response.status != 200 {
        return response;
    }
    let mut hasher = DefaultHasher::new();
    response.body.hash(&mut hasher);
    let tag = format!(r#"W/"{:x}""#, hasher.finish());
    match request.headers.get("if-none-match") == Some(&tag) {
        true => Response::empty(304),
        false => response.header("etag", &tag),
    }
}

fn token(request: &Request) -> Option<String> {
    match request.headers.get("authorization")?.split_once(' ')? {
        ("Basic", pair) => {
            let pair = String::from_utf8(BASE64_STANDARD.decode(pair).ok()?).ok()?;
            Some(pair.split_once(':')?.1.to_owned())
        }
        (_, token) => Some(token.to_owned()),
    }
}

fn read(reader: &mut BufReader<&TcpStream>) -> Option<Request> {
    let mut lines = reader.lines().map_while(Result::ok);
    let first = lines.next()?;
    let (method, rest) = first.split_once(' ')?;
    let headers = lines.map_while(|line| {
        let (name, value) = line.split_once(':')?;
        Some((name.to_lowercase(), value.trim().to_owned()))
    });
    let mut request = Request {
        method: method.to_owned(),
        target: rest.split_once(' ')?.0.to_owned(),
        headers: headers.collect(),
        ..Request::default()
    };
    let mut body = vec![
        0;
        request
            .headers
            .get("content-length")
            .map_or(0, |it| it.parse().unwrap())
    ];
    reader.read_exact(&mut body).ok()?;
    request.body = serde_json::from_slice(&body).unwrap_or_default();
    Some(request)
}

fn write(
    mut stream: &TcpStream,
    Response {
        status,
        headers,
        body,
    }: &Response,
) -> io::Result<()> {
    let headers: String = headers
        .iter()
        .map(|(name, value)| format!("{name}: {value}\r\n"))
        .collect();
    let head = format!(
        "HTTP/1.1 {status} \r\ncontent-type: application/json\r\ncontent-length: {}\r\n",
        body.len()
    );
    stream.write_all(format!("{head}{headers}\r\n{body}").as_bytes())
}
