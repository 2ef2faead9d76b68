// Sends a form as the request that it describes. Only the answer is replaced, so nothing typed is lost,
// and a second click repeats the same reference instead of issuing another document.

function requestOf(form) {
  const headers = { Accept: "text/html", "X-CSRFToken": form.dataset.csrf, "X-Carimbo-Choice": form.dataset.choice };
  const query = new URLSearchParams();
  let path = form.dataset.path;
  let body = form.elements._content?.value ?? form.elements._file?.files[0];
  if (form.elements._content) headers["Content-Type"] = "application/json";
  for (const input of form.querySelectorAll("[data-place]")) {
    const value = input.files ? input.files[0] : input.value;
    if (!value) continue;
    if (input.dataset.place === "path") path = path.replace(`{${input.name}}`, encodeURIComponent(value.trim()));
    if (input.dataset.place === "query") query.append(input.name, value);
    if (input.dataset.place === "header") headers[input.name] = value;
    if (input.dataset.place === "form") {
      body ??= "multipart" in form.dataset ? new FormData() : new URLSearchParams();
      body.append(input.name, value);
    }
  }
  return { url: `${query}` ? `${path}?${query}` : path, method: form.dataset.method, headers, body };
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

async function contentOf(response) {
  if (response.headers.get("Content-Type")?.startsWith("text/html")) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const answer = page.getElementById("answer");
    if (answer?.role === "alert") return [element("p", { className: "status bad", textContent: answer.textContent })];
    if (answer) return answer.childNodes;
  }
  const className = `status ${response.ok ? "good" : "bad"}`;
  const status = element("p", { className, textContent: `HTTP ${response.status}` });
  const name = response.headers.get("Content-Disposition")?.match(/filename="(.+)"/)?.[1];
  if (!name) return [status];
  const file = new Blob([await response.blob()], { type: "application/octet-stream" });
  return [status, element("a", { href: URL.createObjectURL(file), download: name, textContent: name })];
}

async function send(form) {
  const { url, ...options } = requestOf(form);
  if (options.method === "GET") return location.assign(url);
  if (form.ariaBusy === "true" || (form.dataset.question && !confirm(form.dataset.question))) return;
  const answer = document.getElementById("answer");
  form.ariaBusy = answer.ariaBusy = "true";
  try {
    answer.replaceChildren(...(await contentOf(await fetch(url, options))));
  } catch {
    answer.replaceChildren(element("p", { className: "status bad", textContent: form.dataset.failure }));
  }
  form.ariaBusy = answer.ariaBusy = "false";
  answer.focus({ preventScroll: true });
  answer.firstElementChild.scrollIntoView({ block: "center" });
}

for (const form of document.querySelectorAll("form.operation")) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send(form);
  });
}
