// Replaces #live with a fresh copy, unless that would take something away from its reader.
setInterval(async () => {
  const live = document.getElementById("live");
  const inUse = live.querySelector(":focus-visible, details[open]") || !getSelection().isCollapsed;
  if (document.hidden || inUse || !document.getElementById("refreshing").checked) return;
  const html = await fetch(location.href).then((response) => response.text(), () => "");
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("live");
  if (!fresh) return;
  const offsets = [...live.querySelectorAll(".scrolls")].map((each) => each.scrollLeft);
  live.replaceWith(fresh);
  fresh.querySelectorAll(".scrolls").forEach((each, index) => (each.scrollLeft = offsets[index] ?? 0));
}, 5000);
