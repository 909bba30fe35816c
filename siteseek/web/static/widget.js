// <siteseek-box>: a search dialog for any site. It asks its `server`, or else the one that this script came from.
(() => {
  const scriptUrl = document.currentScript?.src || document.querySelector('script[src*="widget.js"]')?.src || location.href;
  const PAUSE_MS = 60, PATIENCE_MS = 3000, HITS = 8, SECTIONS = 3;
  const LABELS = {
    en: {
      search: "Search", close: "Close", none: "Nothing found.", one: "1 result", many: "{} results",
      read: "Showing results for {}", guess: "Did you mean {}?", keys: "↑↓ to choose · Enter to open · Esc to close",
      all: "See all {} results", down: "Search is not available just now. Press Enter to try again.",
      private: "Sign in at {} to search.", side: "Found outside the main text", noSite: "There is no site “{}”.",
    },
    zh: {
      search: "搜索", close: "关闭", none: "没有找到结果。", one: "1 条结果", many: "{} 条结果",
      read: "已按“{}”搜索", guess: "您要找的是不是“{}”？", keys: "↑↓ 选择 · Enter 打开 · Esc 关闭",
      all: "查看全部 {} 条结果", down: "搜索暂时不可用，按 Enter 重试。",
      private: "请先在 {} 登录。", side: "匹配内容在正文之外", noSite: "没有名为“{}”的站点。",
    },
  };

  // A constructed sheet needs no exception in a Content-Security-Policy, as a <style> would.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    :host { display: inline-block; }
    button, dialog { color-scheme: var(--siteseek-color-scheme, var(--page-scheme));
      --paper: var(--siteseek-background, light-dark(#fff, #1d2221));
      --ink: var(--siteseek-color, light-dark(#1c2120, #e8ecea));
      --accent: var(--siteseek-accent, light-dark(#1a7265, #6fcfbd));
      --radius: var(--siteseek-radius, 10px);
      --quiet: color-mix(in srgb, var(--ink) 68%, var(--paper));
      --line: color-mix(in srgb, var(--ink) 16%, var(--paper));
      font: 400 15px/1.45 var(--siteseek-font, system-ui, "PingFang SC", "Noto Sans CJK SC", sans-serif); }
    * { box-sizing: border-box; }
    button { border: 1px solid var(--line); border-radius: var(--radius); padding: 6px 12px; background: var(--paper);
      color: var(--quiet); white-space: nowrap; cursor: pointer; }
    [part=button] { display: flex; align-items: baseline; justify-content: space-between; width: 100%; }
    kbd { margin-left: 32px; font: inherit; font-size: 12px; }
    dialog { width: var(--siteseek-width, 640px); max-width: 100%; max-height: 76dvh; margin: 10dvh auto auto; padding: 0;
      border: 1px solid var(--line); border-radius: var(--radius); background: var(--paper); color: var(--ink);
      box-shadow: 0 16px 48px #0004; text-align: start; }
    dialog[open] { display: flex; flex-direction: column; }
    dialog::backdrop { background: #0007; }
    header { display: flex; gap: 8px; align-items: center; padding: 8px 12px 8px 18px; border-bottom: 1px solid var(--line); }
    input { flex: 1; min-width: 0; height: 40px; border: 0; outline: 0; background: none; color: inherit; font: inherit; font-size: 18px; }
    [role=listbox] { overflow-y: auto; overscroll-behavior: contain; }
    a { display: block; margin: 6px 8px 0; padding: 6px 10px; border-radius: calc(var(--radius) - 3px); color: inherit; text-decoration: none; }
    a > * { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
    a.section { margin: 0 8px 0 18px; padding-block: 3px; border-left: 2px solid var(--line); border-radius: 0; font-size: 14px; }
    a[aria-selected=true] { border-color: var(--accent); background: color-mix(in srgb, var(--accent) 14%, var(--paper)); }
    [aria-busy=true] a { opacity: 0.5; pointer-events: none; transition: opacity 0s 0.3s; }
    a.action { color: var(--accent); cursor: pointer; }
    a.hit span { float: inline-end; max-width: 40%; margin-inline-start: 12px; color: var(--quiet); font-size: 13px; }
    b { font-weight: 600; }
    small, footer { color: var(--quiet); font-size: 13px; }
    mark { background: none; color: var(--accent); font-weight: 600; }
    footer { display: flex; flex: none; justify-content: space-between; gap: 16px; padding: 10px 18px; }
    @media (max-width: 640px) {
      dialog { width: 100%; height: 100dvh; max-height: none; margin: 0; border: 0; border-radius: 0; }
      a.section { padding-block: 8px; }
      kbd, .keys { display: none; }
    }`);

  function make(tag, attributes, ...children) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children);
    return element;
  }

  // The server counts characters, and a string's own indices count halves of them.
  function marked(text, spans) {
    const characters = [...text], parts = [];
    let at = 0;
    for (const [start, end] of spans) {
      parts.push(characters.slice(at, start).join(""), make("mark", {}, characters.slice(start, end).join("")));
      at = end;
    }
    return [...parts, characters.slice(at).join("")];
  }

  // Each theme has its own switch, so the page is judged by its colours. `probe` turns any notation into sRGB.
  function isPageDark(probe) {
    const read = (colour) => {
      probe.style.color = `color-mix(in srgb, ${colour}, ${colour})`;
      const [red, green, blue, alpha = 1] = getComputedStyle(probe).color.match(/-?[\d.]+(e-?\d+)?/g).map(Number);
      return { isDark: 0.3 * red + 0.59 * green + 0.11 * blue < 0.5, isOpaque: alpha > 0.5 };
    };
    const styles = [document.body, document.documentElement].map((element) => getComputedStyle(element));
    const ground = styles.map((style) => read(style.backgroundColor)).find(({ isOpaque }) => isOpaque);
    return ground ? ground.isDark : !read(styles[0].color).isDark;
  }

  class SiteseekBox extends HTMLElement {
    #labels; #opener; #dialog; #input; #list; #status; #probe; #timer; #request; #connection;
    #chosen = 0;
    #state = "shown"; // "waiting" or "failed" while the list is not that of the text in the box
    #opensOnAnswer = false; // Enter was pressed while waiting
    #logged = ""; // the query that was reported last

    connectedCallback() {
      if (!this.shadowRoot) this.#build();
      const { signal } = (this.#connection = new AbortController());
      // Before the page's own listeners, since a theme may keep these keys for the search that it no longer has.
      document.addEventListener("keydown", (event) => this.#openByKey(event), { signal, capture: true });
      // A phone may end a hidden page without any other event.
      document.addEventListener("visibilitychange", () => document.hidden && this.#report(), { signal });
      addEventListener("pagehide", () => this.#report(), { signal });
      this.#followTheme(signal);
    }

    disconnectedCallback() {
      this.#connection.abort();
      this.#dialog.close();
    }

    open() {
      this.#matchTheme();
      if (!this.#dialog.open) this.#dialog.showModal();
      this.#input.select();
    }

    #build() {
      const labels = (this.#labels = LABELS[this.#language.slice(0, 2).toLowerCase()] ?? LABELS.en);
      const shortcut = /Mac|iP/.test(navigator.platform) ? "⌘K" : "Ctrl K";
      const opener = make("button", { part: "button", "aria-haspopup": "dialog" }, labels.search, make("kbd", {}, shortcut));
      const closer = make("button", {}, labels.close);
      const input = (this.#input = make("input", {
        role: "combobox", "aria-autocomplete": "list", "aria-controls": "hits", "aria-expanded": false,
        "aria-label": labels.search, placeholder: this.getAttribute("placeholder") ?? labels.search, maxlength: 500,
        autocomplete: "off", autocapitalize: "off", spellcheck: false, enterkeyhint: "go", autofocus: "",
      }));
      this.#list = make("div", { id: "hits", role: "listbox", "aria-label": labels.search, tabindex: -1 });
      this.#status = make("span", { role: "status" });
      this.#probe = make("i", { hidden: "" });
      const footer = make("footer", {}, this.#status, make("span", { class: "keys" }, labels.keys));
      const dialog = make("dialog", { part: "dialog", "aria-label": labels.search }, make("header", {}, input, closer), this.#list, footer);
      [this.#opener, this.#dialog] = [opener, dialog];
      this.attachShadow({ mode: "open" }).append(opener, dialog, this.#probe);
      this.shadowRoot.adoptedStyleSheets = [sheet];

      opener.addEventListener("click", () => this.open());
      dialog.addEventListener("click", (event) => [dialog, closer].includes(event.target) && dialog.close());
      dialog.addEventListener("close", () => {
        this.#opensOnAnswer = false;
        this.#report();
      });
      dialog.addEventListener("keydown", (event) => event.stopPropagation()); // the site's own shortcuts cannot see the box
      input.addEventListener("keydown", (event) => this.#press(event));
      input.addEventListener("input", () => this.#searchSoon());
    }

    get #language() {
      return this.closest("[lang]")?.lang || navigator.language;
    }

    get #server() {
      const named = this.getAttribute("server");
      return named ? new URL(named.replace(/\/?$/, "/"), location.href) : new URL(".", scriptUrl);
    }

    #followTheme(signal) {
      const match = () => this.#matchTheme(), observer = new MutationObserver(match);
      for (const element of [document.documentElement, document.body]) {
        observer.observe(element, { attributes: true });
        element.addEventListener("transitionend", (event) => event.target === element && match(), { signal });
      }
      signal.addEventListener("abort", () => observer.disconnect());
      matchMedia("(prefers-color-scheme: dark)").addEventListener("change", match, { signal });
      document.addEventListener("load", match, { signal, capture: true }); // of a late style sheet
      match();
    }

    #matchTheme() {
      const scheme = isPageDark(this.#probe) ? "dark" : "light";
      for (const element of [this.#opener, this.#dialog]) element.style.setProperty("--page-scheme", scheme);
    }

    #openByKey(event) {
      const target = event.composedPath()[0], isEditor = target.isContentEditable || target.matches?.("textarea");
      const isShortcut = event.ctrlKey || event.metaKey ? event.key?.toLowerCase() === "k" : event.key === "/" && !target.matches?.("input, select");
      // A dialog inside a hidden element would block the page, and show nothing.
      if (!isShortcut || isEditor || event.defaultPrevented || !this.getClientRects().length) return;
      event.preventDefault();
      this.open();
    }

    #press(event) {
      // While an input method composes, the keys are its own. Safari marks the last of them with code 229.
      if (event.isComposing || event.keyCode === 229) return;
      const options = this.#list.children, step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step && options.length) this.#choose((this.#chosen + step + options.length) % options.length, true);
      else if (event.key !== "Enter") return;
      else if (this.#state === "shown") options[this.#chosen]?.click();
      else if (this.#state === "failed") this.#search();
      else this.#opensOnAnswer = true;
      event.preventDefault();
    }

    #searchSoon() {
      this.#stopSearching();
      this.#timer = setTimeout(() => this.#search(this.#opensOnAnswer), PAUSE_MS);
    }

    #stopSearching() {
      clearTimeout(this.#timer);
      this.#request?.abort();
      this.#state = "waiting";
      this.#list.ariaBusy = "true";
      this.#opensOnAnswer = false;
    }

    #url(path, values) {
      const filters = ["site", "path", "language"].map((name) => [name, this.getAttribute(name)]);
      const near = this.hasAttribute("prefer-current") && location.origin + location.pathname;
      const given = [...Object.entries(values), ...filters, ["near", near]].filter(([, value]) => value);
      return new URL(`${path}?${new URLSearchParams(given)}`, this.#server);
    }

    async #search(opensOnAnswer = false) {
      this.#stopSearching();
      this.#opensOnAnswer = opensOnAnswer;
      const q = this.#input.value, { signal } = (this.#request = new AbortController());
      if (!q.trim()) return this.#show("shown", "");
      if (!this.#list.children.length) this.#status.textContent = "";
      // The request stays open, so a slow answer still replaces the message.
      const late = setTimeout(() => signal.aborted || this.#show("failed", this.#labels.down), PATIENCE_MS);
      try {
        const url = this.#url("api/search", { q, prefix: 1, limit: HITS, prefer_language: this.#language });
        const reply = await fetch(url, { signal }), results = await reply.json();
        if (signal.aborted) return;
        if (reply.ok) this.#show("shown", this.#summary(results), results);
        else this.#show("failed", reply.status === 400 ? results.error : this.#say(reply.status === 401 ? "private" : "down", this.#server));
      } catch {
        if (!signal.aborted) this.#show("failed", this.#labels.down);
      } finally {
        clearTimeout(late);
      }
    }

    #say(label, value) {
      return this.#labels[label].replace("{}", () => value);
    }

    #summary({ total, corrected, unknown_sites: [unknownSite] }) {
      if (unknownSite) return this.#say("noSite", unknownSite);
      if (corrected) return this.#say("read", corrected);
      return total ? this.#say(total === 1 ? "one" : "many", total.toLocaleString()) : this.#labels.none;
    }

    #show(state, status, { query, completed, total = 0, hits = [], suggestion } = {}) {
      const opens = this.#opensOnAnswer && this.#dialog.open;
      [this.#state, this.#opensOnAnswer] = [state, false];
      this.#list.replaceChildren();
      this.#list.ariaBusy = "false";
      if (suggestion) this.#addOption({ class: "action" }, () => this.#retype(suggestion), this.#say("guess", suggestion));
      for (const hit of hits.filter(({ url }) => /^https?:/.test(url))) this.#addHit(hit);
      if (total > hits.length) {
        const href = this.#url("./", { q: completed ?? query });
        const leave = () => {
          this.#logged = this.#input.value.trim(); // the search page logs it
          this.#dialog.close();
        };
        this.#addOption({ href, class: "action" }, leave, this.#say("all", total.toLocaleString()));
      }
      this.#status.textContent = status;
      this.#input.setAttribute("aria-expanded", this.#list.children.length > 0);
      const firstHit = this.#list.querySelector(".hit");
      this.#choose(Math.max([...this.#list.children].indexOf(firstHit), 0));
      this.#list.scrollTop = 0;
      if (opens) firstHit?.click();
    }

    #retype(text) {
      this.#input.value = text;
      this.#input.focus();
      this.#search();
    }

    #addHit(hit) {
      const leave = () => {
        this.#report(hit.url);
        this.#dialog.close();
      };
      const site = hit.site && !this.getAttribute("site") ? make("span", {}, hit.site) : "";
      const own = hit.sections.find(({ heading }) => heading === hit.section); // the one that the hit itself opens
      const section = hit.section ? [" › ", ...marked(hit.section, own?.highlights ?? [])] : [];
      const title = make("b", {}, ...marked(hit.title || hit.url, hit.title_highlights), ...section);
      const snippet = make("small", {}, ...marked(hit.snippet, hit.highlights));
      const note = hit.in_main_text ? "" : make("small", {}, this.#labels.side);
      this.#addOption({ href: hit.section_url, class: "hit" }, leave, site, title, snippet, note);
      const others = hit.sections.filter((one) => one !== own && one.url !== hit.section_url);
      for (const { url, heading, highlights } of others.slice(0, SECTIONS)) {
        this.#addOption({ href: url, class: "section" }, leave, make("span", {}, ...marked(heading, highlights)));
      }
    }

    #addOption(attributes, onClick, ...children) {
      const number = this.#list.children.length;
      const option = make("a", { ...attributes, id: `hit-${number}`, role: "option", tabindex: -1 }, ...children);
      option.addEventListener("pointermove", () => this.#choose(number));
      option.addEventListener("click", onClick);
      this.#list.append(option);
    }

    #choose(number, scrolls) {
      const options = [...this.#list.children];
      this.#chosen = number;
      options.forEach((option, at) => option.setAttribute("aria-selected", at === number));
      this.#input.setAttribute("aria-activedescendant", options[number]?.id ?? "");
      if (scrolls) options[number]?.scrollIntoView({ block: "nearest" });
    }

    // Keystrokes are not logged. The query that a visitor ends on is, once, even if its hits have not arrived.
    #report(url = "") {
      const q = this.#input.value, isLogged = q.trim() === this.#logged;
      if (!q.trim() || (isLogged && !url)) return;
      navigator.sendBeacon(this.#url("api/searched", { q, url, click_only: isLogged, prefer_language: this.#language }));
      this.#logged = q.trim();
    }
  }

  if (!customElements.get("siteseek-box")) customElements.define("siteseek-box", SiteseekBox);
})();
