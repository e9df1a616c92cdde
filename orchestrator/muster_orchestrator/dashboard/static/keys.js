// Shortcuts: `/` goes to the search field, and `g` with a letter to a section.

let previous = "";

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
    search.select();
  } else if (previous === "g") {
    [...document.querySelectorAll("[data-key]")].find((link) => link.dataset.key === event.key)?.click();
  }
  previous = event.key;
});
