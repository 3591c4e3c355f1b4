// Commands and code to copy. The path of the run's folder is filled in from the page's own address.
"use strict";

function runFolder() {
  if (location.protocol !== "file:") return ".";
  // Unlike decodeURIComponent, this does not throw on a name that is not UTF-8.
  const path = new URLSearchParams(`path=${new URL(".", location).pathname.replace(/[+&]/g, encodeURIComponent)}`).get("path").slice(0, -1);
  return /^[\w@%+=:,./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}

function addCopyButton(figure) {
  const button = make("button", "Copy", { ariaLive: "polite" });
  button.addEventListener("blur", () => { button.textContent = "Copy"; });
  button.addEventListener("click", async () => {
    const code = figure.querySelector("pre");
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      button.textContent = "Selected: press Ctrl+C";
    }
  });
  figure.querySelector("figcaption").append(" ", button);
  return figure;
}

function makeSnippet({ caption, pieces }) {
  return addCopyButton(make("figure", [make("figcaption", caption), make("pre", pieces.join(runFolder()))], { className: "snippet" }));
}

for (const place of document.querySelectorAll(".snippet .folder")) place.textContent = runFolder();
document.querySelectorAll(".snippet").forEach(addCopyButton);
