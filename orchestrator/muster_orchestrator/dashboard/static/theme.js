// Applies the chosen theme before the page is first drawn, and switches it.

{
  const root = document.documentElement;
  if (localStorage.theme) root.dataset.theme = localStorage.theme;

  addEventListener("click", (event) => {
    if (event.target.id !== "theme") return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    // Choosing the system's theme goes back to following it.
    localStorage.theme = root.dataset.theme === system ? "" : root.dataset.theme;
  });
}
