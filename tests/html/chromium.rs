//! Headless Chromium, driven through its DevTools pipe: JSON messages that end in a zero byte.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(120);

/// A browser with one tab. `CHROMIUM` names the program, if it is not `chromium`.
pub struct Chromium {
    process: Child,
    messages: Receiver<Value>,
    events: Vec<Value>,
    session: Option<Value>,
    calls: u64,
    _profile: tempfile::TempDir,
}

impl Chromium {
    pub fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        // The pipe is descriptors 3 and 4. The sandbox cannot start as root, as in a container.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"])
            .args(["--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe"])
            .args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"])
            .args(["--disable-dev-shm-usage", "--window-size=1280,1000"])
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, messages) = mpsc::channel();
        let output = BufReader::new(process.stdout.take().unwrap()).split(0).map_while(Result::ok);
        let mut parsed = output.map_while(|bytes| serde_json::from_slice(&bytes).ok());
        std::thread::spawn(move || parsed.try_for_each(|message| sender.send(message)));
        let mut browser =
            Self { process, messages, events: vec![], session: None, calls: 0, _profile: profile };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn receive(&mut self) -> Value {
        let message = self.messages.recv_timeout(PATIENCE).expect("is Chromium installed?");
        assert_ne!(message["method"], "Page.javascriptDialogOpening", "a name ran as a script");
        self.events.push(message.clone());
        message
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{call}\0").expect("is Chromium installed?");
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    /// Opens a page, and returns the time until it was drawn.
    pub fn open(&mut self, page: &Path) -> Duration {
        self.events.clear();
        self.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        while !self.events.iter().any(|event| event["method"] == "Page.loadEventFired") {
            self.receive();
        }
        Duration::from_secs_f64(self.eval("performance.now()").as_f64().unwrap() / 1000.0)
    }

    /// The value of an expression, once the page has drawn what came before.
    pub fn eval(&mut self, expression: &str) -> Value {
        // A promise that nothing holds may be collected before it settles.
        let drawn = "window.drawn = new Promise(done => \
            requestAnimationFrame(() => requestAnimationFrame(done)))";
        self.call("Runtime.evaluate", json!({ "expression": drawn, "awaitPromise": true }));
        let params = json!({ "expression": expression, "returnByValue": true });
        let mut answer = self.call("Runtime.evaluate", params);
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].take()
    }

    /// Presses the mouse at one share of an element's width, and lets go at another.
    pub fn drag(&mut self, selector: &str, from: f64, to: f64) {
        let element = format!("document.querySelector({})", json!(selector));
        self.eval(&format!("{element}.scrollIntoView({{ block: 'center' }})"));
        let frame = self.eval(&format!("{element}.getBoundingClientRect().toJSON()"));
        let [x, y, width, height] =
            ["x", "y", "width", "height"].map(|it| frame[it].as_f64().unwrap());
        let steps = [
            ("mouseMoved", from),
            ("mousePressed", from),
            ("mouseMoved", to),
            ("mouseReleased", to),
        ];
        for (step, (kind, share)) in steps.into_iter().enumerate() {
            let (x, y) = (x + share * width, y + height / 2.0);
            let button = if step == 0 { "none" } else { "left" };
            let event = json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn click(&mut self, selector: &str) {
        self.drag(selector, 0.5, 0.5);
    }

    pub fn press(&mut self, key: &str) {
        self.call("Input.dispatchKeyEvent", json!({ "type": "keyDown", "key": key }));
    }

    /// Types into a field, in place of what it held.
    pub fn fill(&mut self, selector: &str, text: &str) {
        let field = format!("document.querySelector({})", json!(selector));
        self.eval(&format!("({field}.focus(), {field}.select())"));
        self.call("Input.insertText", json!({ "text": text }));
    }

    /// Checks that the page has logged nothing, thrown nothing and asked for nothing but itself.
    #[track_caller]
    pub fn assert_quiet(&mut self) {
        self.eval("0");
        let of = |methods: &[&str]| -> Vec<_> {
            self.events
                .iter()
                .filter(|it| methods.iter().any(|&name| it["method"] == name))
                .collect()
        };
        let said = of(&["Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown"]);
        assert!(said.is_empty(), "{said:#?}");
        let requests = of(&["Network.requestWillBeSent"]);
        assert_eq!(requests.len(), 1, "{requests:#?}");
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
