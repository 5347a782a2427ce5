// Drives headless Chromium over its DevTools pipe, with real clicks and keys and no library.
"use strict";
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { mkdtempSync, rmSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");

const FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
	"--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
	...process.getuid() === 0 ? ["--no-sandbox"] : []];
const KEY_CODES = { Tab: 9, Enter: 13, Escape: 27, End: 35, Home: 36, ArrowLeft: 37, ArrowUp: 38,
	ArrowRight: 39, ArrowDown: 40 };

class Browser {
	/** Console messages, exceptions, dialogs, and requests for anything but the page itself. */
	complaints = [];
	#calls = new Map();
	#lastId = 0;
	#session;
	#url;
	#loaded = () => {};

	constructor(program) {
		this.profile = mkdtempSync(join(tmpdir(), "mutscope-browser-"));
		this.child = spawn(program, [...FLAGS, `--user-data-dir=${this.profile}`],
			{ timeout: 120000, killSignal: "SIGKILL", stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
		this.exited = once(this.child, "exit");
		this.exited.then(() => this.#calls.forEach((settle) => settle({ error: { message: "it exited" } })));
		let unread = "";
		this.child.stdio[4].setEncoding("utf8").on("data", (text) => {
			const messages = (unread + text).split("\0");
			unread = messages.pop();
			messages.forEach((message) => this.#receive(JSON.parse(message)));
		});
	}

	#receive(message) {
		const { id, method, params } = message;
		this.#calls.get(id)?.(message);
		this.#calls.delete(id);
		if (method === "Page.loadEventFired") this.#loaded();
		if (method === "Page.javascriptDialogOpening") this.send("Page.handleJavaScriptDialog", { accept: false });
		const strays = method === "Network.requestWillBeSent" && params.request.url !== this.#url &&
			!params.request.url.startsWith("data:");
		if (strays || ["Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded",
			"Page.javascriptDialogOpening"].includes(method)) this.complaints.push(JSON.stringify(params));
	}

	send(method, params = {}) {
		const id = ++this.#lastId;
		this.child.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`);
		return new Promise((resolve, reject) => this.#calls.set(id, ({ result, error }) =>
			error ? reject(new Error(`Chromium: ${method}: ${error.message}`)) : resolve(result)));
	}

	async open(path, { scheme = "light", width = 1280 } = {}) {
		if (!this.#session) {
			const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });
			this.#session = (await this.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
			for (const domain of ["Page", "Runtime", "Log", "Network"]) await this.send(`${domain}.enable`);
		}
		await this.send("Emulation.setDeviceMetricsOverride",
			{ width, height: 900, deviceScaleFactor: 1, mobile: false });
		await this.send("Emulation.setEmulatedMedia",
			{ features: [{ name: "prefers-color-scheme", value: scheme }] });
		const loaded = new Promise((resolve) => { this.#loaded = resolve; });
		this.#url = pathToFileURL(path).href;
		await this.send("Page.navigate", { url: this.#url });
		await Promise.race([loaded, this.exited]);
	}

	/** Calls a function in the page. */
	async evaluate(code, ...args) {
		const { result, exceptionDetails } = await this.send("Runtime.evaluate",
			{ expression: `(${code})(...${JSON.stringify(args)})`, returnByValue: true });
		if (exceptionDetails) throw new Error(`${args}: ${exceptionDetails.exception.description}`);
		return result.value;
	}

	/** The text of each element that is shown. */
	texts(selector) {
		return this.evaluate((wanted) => [...document.querySelectorAll(wanted)]
			.filter((element) => element.getClientRects().length).map((element) => element.textContent), selector);
	}

	async text(selector) {
		return (await this.texts(selector)).join("\n");
	}

	/** Moves the pointer onto an element, `across` of the way from its left edge. */
	async hover(selector, across = 0.5) {
		const place = await this.evaluate((wanted, share) => {
			const element = document.querySelector(wanted);
			element.scrollIntoView({ block: "center" });
			const { left, top, width, height } = element.getBoundingClientRect();
			return { x: left + width * share, y: top + height / 2 };
		}, selector, across);
		await this.send("Input.dispatchMouseEvent", { type: "mouseMoved", ...place });
		return place;
	}

	async click(selector, across) {
		const place = await this.hover(selector, across);
		for (const type of ["mousePressed", "mouseReleased"])
			await this.send("Input.dispatchMouseEvent", { type, ...place, button: "left", clickCount: 1 });
	}

	async press(...keys) {
		for (const key of keys) {
			const event = { key, windowsVirtualKeyCode: KEY_CODES[key] };
			const text = key === "Enter" ? "\r" : key.length === 1 ? key : "";
			await this.send("Input.dispatchKeyEvent", { type: "keyDown", ...event, text });
			await this.send("Input.dispatchKeyEvent", { type: "keyUp", ...event });
		}
	}

	async close() {
		// Chromium exits when its pipe closes.
		this.child.stdio[3].end();
		await this.exited;
		rmSync(this.profile, { recursive: true, force: true, maxRetries: 10 });
	}
}

module.exports = { Browser };
