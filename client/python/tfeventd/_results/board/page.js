// Runs on TensorBoard's page, before its own script. It presses the reload button when the log has
// news, tells the board which runs are selected, and shows what went wrong.
"use strict";
(() => {
  // TensorBoard wraps these, and then checks its whole page after each use.
  const { fetch, setTimeout, requestAnimationFrame } = window;
  const listen = Function.prototype.call.bind(EventTarget.prototype.addEventListener);
  const newsUrl = new URL("news", document.currentScript.src);
  let shownEdition = document.currentScript.dataset.edition;

  const REST = 3; // Times as long as a refresh took.
  const LEAST_REST = 200; // Milliseconds, as all times here.

  const sleep = (time) => new Promise((done) => setTimeout(done, time));
  const frame = () => new Promise((done) => requestAnimationFrame(done));

  // What is selected

  let sentSelection; // With the latest request for a card, if there was one since the last refresh.
  let requestsUnderWay = 0;

  function selection() {
    const rows = [...document.querySelectorAll("runs-selector [data-id]")];
    if (!rows.length) return null;
    const ticked = rows.filter((row) => row.querySelector("input[type=checkbox]")?.checked ?? true);
    return JSON.stringify(ticked.map((row) => row.dataset.id.replace(/^[^/]*\//, "")));
  }

  const send = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (body) {
    if (body instanceof FormData && body.get("requests")?.includes('"plugin":"scalars"')) {
      sentSelection = selection();
      if (sentSelection) body.set("selected", sentSelection);
    }
    send.call(this, body);
    ++requestsUnderWay;
    listen(this, "loadend", () => --requestsUnderWay);
  };

  // The Scalars dashboard's link to JSON is the address of its sample. A format asks for all points.
  for (const type of ["click", "contextmenu"]) {
    const addFormat = (event) => {
      const link = event.composedPath().find((node) => node.download?.endsWith(".json"));
      if (link && /\/scalars\/scalars\?/.test(link.href) && !/[?&]format=/.test(link.href)) {
        link.href += "&format=json";
      }
    };
    listen(document, type, addFormat, true);
  }

  // The notices. All text from the log goes in as text.

  const STYLE = `
    body { display: flex; flex-direction: column; }
    body > tb-webapp { flex: 1; min-height: 0; }
    .tfeventd-refreshing tb-webapp :is(mat-spinner, mat-progress-spinner) { display: none; }
    #tfeventd { flex: none; max-height: 35vh; overflow: auto; font: 14px Roboto, sans-serif; }
    #tfeventd summary { cursor: pointer; padding: 4px 16px; overflow: hidden;
                        text-overflow: ellipsis; white-space: nowrap; }
    #tfeventd > details { background: #b3261e; color: white; }
    #tfeventd > details > summary { font-weight: bold; }
    #tfeventd details details { background: #fdecea; color: #410e0b; border-top: 1px solid #e8b9b5; }
    #tfeventd pre { margin: 0; padding: 4px 32px 8px; white-space: pre-wrap; }
    #tfeventd p { margin: 0; padding: 4px 16px; background: #fff4d6; color: #3d2f00; }
    #tfeventd-live { display: flex; align-items: center; gap: 4px; margin: 0 8px; font-size: 14px;
                     cursor: pointer; }`;

  function element(name, properties, ...children) {
    const made = Object.assign(document.createElement(name), properties);
    made.append(...children);
    return made;
  }

  const bar = element("div", { id: "tfeventd", role: "alert" });
  const liveBox = element("input", { type: "checkbox", checked: true });
  const liveSwitch = element("label", { id: "tfeventd-live" }, liveBox, "Live");
  let shownNotices = "";

  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

  function noticeRow({ run, state, cause, nans }, isOpen) {
    const nanLines = nans.map(([tag, step]) => `${tag} is NaN or infinite at step ${step}`);
    const more = nans.length > 1 ? `, and ${counted(nans.length - 1, "more tag")}` : "";
    const gist = [];
    if (state) gist.push([state, cause.split("\n")[0]].filter(Boolean).join(": "));
    if (nans.length) gist.push(nanLines[0] + more);
    const title = element("summary", {}, element("b", {}, run), ` ${gist.join(" · ")}`);
    const text = [state && (cause || state), nanLines.join("\n")].filter(Boolean).join("\n\n");
    return element("details", { open: isOpen, title: run }, title, element("pre", {}, text));
  }

  function show({ remark, notices, count }) {
    const all = JSON.stringify([remark, notices, count]);
    if (all === shownNotices) return;
    shownNotices = all;
    const rows = new Map([...bar.querySelectorAll("details details")].map((r) => [r.title, r.open]));
    const isNew = notices.some(({ run }) => !rows.has(run));
    const isOpen = bar.querySelector("details")?.open || (isNew && count <= 5);
    bar.replaceChildren();
    if (remark) bar.append(element("p", {}, remark));
    if (!count) return;
    const list = element(
      "details",
      { open: isOpen },
      element("summary", {}, `Something went wrong in ${counted(count, "run")}`),
      ...notices.map((each) => noticeRow(each, rows.get(each.run) ?? (count === 1 && !!each.cause))),
    );
    if (count > notices.length) {
      list.append(element("p", {}, "These are the latest. tfeventctl ls lists them all."));
    }
    bar.append(list);
  }

  // The live page

  let latestEdition = shownEdition;
  let restUntil = 0;
  let wasHidden = false;
  let asking = new AbortController();
  let wake = () => {};

  async function visibleFrame() {
    do await frame(); while (document.hidden); // A browser gives a hidden tab none anyway.
  }

  async function settled() {
    for (let calm = 0; calm < 3; calm = requestsUnderWay ? 0 : calm + 1) await visibleFrame();
  }

  async function refresh(button) {
    const start = performance.now();
    [shownEdition, sentSelection, wasHidden] = [latestEdition, undefined, false];
    document.body.classList.add("tfeventd-refreshing");
    button.click();
    await settled();
    document.body.classList.remove("tfeventd-refreshing");
    const end = performance.now();
    restUntil = end + Math.max(LEAST_REST, wasHidden ? 0 : REST * (end - start));
  }

  function lacksDetail() {
    const now = sentSelection === undefined ? null : selection();
    return now !== null && now !== "[]" && now !== sentSelection;
  }

  async function keepFresh() {
    for (;;) {
      await settled();
      const button = document.querySelector(".reload-button");
      if (button && !liveSwitch.isConnected) button.parentElement.before(liveSwitch);
      const isBehind = liveBox.checked && latestEdition !== shownEdition;
      const rest = restUntil - performance.now();
      if (!button || button.disabled) await sleep(1000);
      else if ((isBehind && rest <= 0) || lacksDetail()) await refresh(button);
      else {
        await new Promise((done) => {
          wake = done;
          if (isBehind) setTimeout(done, rest);
        });
      }
    }
  }

  async function followNews() {
    for (let after = ""; ; ) {
      await visibleFrame();
      asking = new AbortController();
      try {
        const answer = await fetch(`${newsUrl}?after=${after}`, { signal: asking.signal });
        const news = await answer.json();
        after = latestEdition = news.edition;
        show(news);
        wake();
        await sleep(Math.max(LEAST_REST, restUntil - performance.now()));
      } catch {
        if (asking.signal.aborted) continue;
        show({ remark: "The board does not answer. Trying again", notices: [], count: 0 });
        after = "";
        await sleep(2000);
      }
    }
  }

  listen(document, "visibilitychange", () => {
    wasHidden = true;
    if (document.hidden) asking.abort();
  });
  // Either may change the selection; a filter does so after a pause.
  for (const type of ["click", "keyup"]) {
    listen(document, type, () => [0, 1000].forEach((at) => setTimeout(() => wake(), at)), true);
  }
  listen(document, "DOMContentLoaded", () => {
    document.head.append(element("style", {}, STYLE));
    document.body.prepend(bar);
    keepFresh();
    followNews();
  });
})();
