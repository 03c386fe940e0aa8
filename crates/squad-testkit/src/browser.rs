//! Headless Chromium, driven over WebDriver.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use reqwest::blocking::Client;
use serde_json::{Value, json};

pub const DESKTOP: (u32, u32) = (1200, 860);
pub const PHONE: (u32, u32) = (390, 844);

pub struct Browser {
    driver: Child,
    client: Client,
    session: String,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn open(url: &str) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("HOME", profile.path());
        let mut driver = command
            .stdout(Stdio::piped())
            .spawn()
            .expect("chromedriver is installed");
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines();
        let port = lines.find_map(|line| {
            let line = line.ok()?;
            Some(
                line.split_once("successfully on port ")?
                    .1
                    .trim_end_matches('.')
                    .to_owned(),
            )
        });
        let client = Client::builder()
            .no_proxy()
            .timeout(Duration::from_secs(120));
        let mut browser = Self {
            session: format!("http://127.0.0.1:{}/session", port.unwrap()),
            client: client.build().unwrap(),
            driver,
            _profile: profile,
        };
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-component-update",
            "--hide-scrollbars",
        ];
        let user = std::os::unix::fs::MetadataExt::uid(&std::fs::metadata("/proc/self").unwrap());
        // Chromium refuses to start its sandbox as root.
        flags.extend((user == 0).then_some("--no-sandbox"));
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let started = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser.resize(DESKTOP);
        browser.go(url);
        browser
    }

    fn send(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value, String> {
        let request = self
            .client
            .request(method, format!("{}{path}", self.session));
        let request = body
            .iter()
            .fold(request, |request, body| request.json(body));
        let reply = request.send().and_then(|it| it.json::<Value>());
        let value = reply.map_err(|error| error.to_string())?["value"].take();
        match value["error"].is_string() {
            true => Err(value["message"].to_string()),
            false => Ok(value),
        }
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.send(Method::POST, path, Some(body)).unwrap()
    }

    pub fn go(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    /// Returns the value of a JavaScript expression.
    pub fn evaluate(&self, expression: &str) -> Value {
        self.post(
            "/execute/sync",
            json!({"script": format!("return {expression}"), "args": []}),
        )
    }

    pub fn text(&self) -> String {
        self.evaluate("document.body.innerText")
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Tries until `attempt` succeeds, since the page fills in by itself.
    #[track_caller]
    pub fn until<T>(&self, attempt: impl Fn() -> Result<T, String>) -> T {
        let started = Instant::now();
        loop {
            match attempt() {
                Ok(value) => return value,
                Err(why) => assert!(
                    started.elapsed().as_secs() < 90,
                    "{why} in:\n{}\n{:?}",
                    self.text(),
                    self.errors()
                ),
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    pub fn sees(&self, words: &str) {
        self.until(|| {
            self.text()
                .contains(words)
                .then_some(())
                .ok_or(format!("no {words:?}"))
        });
    }

    #[track_caller]
    fn act_on(&self, xpath: &str, action: &str, body: &Value) {
        self.until(|| {
            let found = self.send(
                Method::POST,
                "/element",
                Some(json!({"using": "xpath", "value": xpath})),
            )?;
            let id = found
                .as_object()
                .unwrap()
                .values()
                .next()
                .unwrap()
                .as_str()
                .unwrap();
            self.send(
                Method::POST,
                &format!("/element/{id}/{action}"),
                Some(body.clone()),
            )
        });
    }

    /// Clicks the first link, button or summary whose text starts with `words`.
    #[track_caller]
    pub fn click(&self, words: &str) {
        let xpath = format!(
            "//*[self::a or self::button or self::summary][starts-with(normalize-space(), '{words}')]"
        );
        self.act_on(&xpath, "click", &json!({}));
    }

    /// Types into the field whose label starts with `label`.
    #[track_caller]
    pub fn fill(&self, label: &str, text: &str) {
        self.act_on(
            &format!("//*[starts-with(@aria-label, '{label}')]"),
            "value",
            &json!({ "text": text }),
        );
    }

    pub fn resize(&self, (width, height): (u32, u32)) {
        let params =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.post(
            "/goog/cdp/execute",
            json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": params}),
        );
    }

    /// Returns what the page has logged as errors since the last call.
    pub fn errors(&self) -> Vec<String> {
        let logged = self.post("/se/log", json!({"type": "browser"}));
        logged
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["message"].to_string())
            .collect()
    }

    /// Checks that the view fits a desktop and a phone. With `SQUAD_SCREENSHOTS`, saves both there.
    #[track_caller]
    pub fn look_at(&self, name: &str) {
        for (size, kind) in [(PHONE, "phone"), (DESKTOP, "desktop")] {
            self.resize(size);
            assert_eq!(
                self.evaluate("document.documentElement.scrollWidth"),
                size.0,
                "{name} on a {kind}"
            );
            if let Some(folder) = std::env::var_os("SQUAD_SCREENSHOTS") {
                let picture = self.send(Method::GET, "/screenshot", None).unwrap();
                let bytes = BASE64_STANDARD.decode(picture.as_str().unwrap()).unwrap();
                std::fs::write(Path::new(&folder).join(format!("{name}-{kind}.png")), bytes)
                    .unwrap();
            }
        }
        assert_eq!(self.errors(), [""; 0]);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Ending the session ends Chromium. A failing test is no place for a second panic.
        self.send(Method::DELETE, "", None).ok();
        self.driver.kill().and_then(|()| self.driver.wait()).ok();
    }
}
