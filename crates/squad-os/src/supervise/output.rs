//! Turning a program's two streams into lines, in bounded memory.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use super::{End, Stream, Watcher};

/// Hosts print a whole tool result as one line of JSON.
const LONGEST_LINE: usize = 8 << 20;
const CHUNK: usize = 64 << 10;
/// How long to wait in all for a pipe that a process out of our reach keeps open.
const LAST_WORDS: Duration = Duration::from_millis(500);

enum Event {
    Bytes(Stream, Vec<u8>),
    Closed,
    Wake,
}

pub struct Output<'a> {
    /// Set once there is too much output, or the watcher wants to stop.
    pub end: Option<End>,
    watcher: &'a mut dyn Watcher,
    sender: SyncSender<Event>,
    receiver: Receiver<Event>,
    open_streams: usize,
    /// The unfinished line of each stream.
    partial: [Vec<u8>; 2],
    room: u64,
    heard: Instant,
}

impl<'a> Output<'a> {
    pub fn new(watcher: &'a mut dyn Watcher, room: u64) -> Self {
        let (sender, receiver) = mpsc::sync_channel(8);
        Self {
            end: None,
            watcher,
            sender,
            receiver,
            open_streams: 0,
            partial: Default::default(),
            room,
            heard: Instant::now(),
        }
    }

    /// Returns a function that makes [`Self::read`] return early.
    pub fn waker(&self) -> impl FnOnce() + Send + use<> {
        let sender = self.sender.clone();
        // With a full queue, or none, nobody is waiting.
        move || drop(sender.try_send(Event::Wake))
    }

    pub fn listen(&mut self, stream: Stream, pipe: Option<impl Read + Send + 'static>) {
        let (Some(mut pipe), sender) = (pipe, self.sender.clone()) else {
            return;
        };
        self.open_streams += 1;
        std::thread::spawn(move || {
            let mut buffer = vec![0; CHUNK];
            loop {
                match pipe.read(&mut buffer) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Ok(0) | Err(_) => return sender.send(Event::Closed),
                    Ok(length) => sender.send(Event::Bytes(stream, buffer[..length].to_vec()))?,
                }
            }
        });
    }

    pub fn silence(&self) -> Duration {
        self.heard.elapsed()
    }

    /// Passes on the next output, if some comes within `patience`. Returns how long it waited.
    pub fn read(&mut self, patience: Duration) -> Duration {
        let start = Instant::now();
        let event = self.receiver.recv_timeout(patience);
        let waited = start.elapsed();
        match event {
            Ok(Event::Bytes(stream, bytes)) => {
                self.take(stream, &bytes);
                self.heard = Instant::now();
            }
            Ok(Event::Closed) => self.open_streams -= 1,
            Ok(Event::Wake) | Err(_) => {}
        }
        self.ask_watcher();
        waited
    }

    pub fn read_for(&mut self, duration: Duration) {
        let start = Instant::now();
        while let Some(left) = duration.checked_sub(start.elapsed()) {
            self.read(left);
        }
    }

    /// Passes on what is still in the pipes once the tree has ended.
    pub fn finish(&mut self) {
        let mut patience = LAST_WORDS;
        while self.open_streams > 0 && !patience.is_zero() {
            patience = patience.saturating_sub(self.read(patience));
        }
        for stream in [Stream::Out, Stream::Err] {
            if !self.partial[stream as usize].is_empty() {
                self.deliver(stream);
            }
        }
    }

    fn take(&mut self, stream: Stream, bytes: &[u8]) {
        let allowed = (bytes.len() as u64).min(self.room);
        self.room -= allowed;
        for piece in bytes[..allowed as usize].split_inclusive(|byte| *byte == b'\n') {
            let line = &mut self.partial[stream as usize];
            line.extend_from_slice(piece);
            if piece.ends_with(b"\n") || line.len() >= LONGEST_LINE {
                self.deliver(stream);
            }
        }
        if allowed < bytes.len() as u64 {
            self.end.get_or_insert(End::Flooded);
        }
    }

    fn deliver(&mut self, stream: Stream) {
        let bytes = &mut self.partial[stream as usize];
        let line = String::from_utf8_lossy(bytes);
        self.watcher
            .line(stream, line.trim_end_matches(['\n', '\r']));
        bytes.clear();
        self.ask_watcher();
    }

    fn ask_watcher(&mut self) {
        if self.end.is_none() && self.watcher.should_stop() {
            self.end = Some(End::Stopped);
        }
    }
}
