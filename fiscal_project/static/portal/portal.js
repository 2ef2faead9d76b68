// Conveniences only: every page works without this.

if (navigator.clipboard) {
  for (const button of document.querySelectorAll(".copyable button")) {
    const words = button.textContent;
    button.hidden = false;
    button.addEventListener("click", async () => {
      await navigator.clipboard.writeText(button.parentElement.querySelector("pre, code").textContent);
      button.textContent = button.dataset.copied;
      setTimeout(() => (button.textContent = words), 2000);
    });
  }
}

// A double click must not post twice: the second answer would replace the one that has the secrets.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy === "true") event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

// Progress, without reloading the page or moving the keyboard's focus.
async function refresh() {
  const shown = document.querySelector("#live[data-refresh]");
  if (!shown) return;
  try {
    const response = await fetch(location.href);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
    if (fresh) {
      const focused = document.activeElement.id;
      shown.replaceWith(fresh);
      if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    }
  } catch {
    // The next turn tries again.
  }
  setTimeout(refresh, 2000);
}
setTimeout(refresh, 1000);
