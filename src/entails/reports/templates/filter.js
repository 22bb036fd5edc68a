const form = document.querySelector("#violations form");
const articles = [...document.querySelectorAll("#violations article")];

function applyFilters() {
  const words = form.elements.words.value.toLowerCase().split(/\s+/);
  for (const article of articles) {
    const text = article.querySelector("dl").textContent.toLowerCase();
    const chosen = ["rule", "model"].every((name) => ["", article.dataset[name]].includes(form.elements[name].value));
    article.hidden = !(chosen && words.every((word) => text.includes(word)));
  }
  form.querySelector("output").value = `${articles.filter((article) => !article.hidden).length} of ${articles.length} shown`;
}

form.addEventListener("input", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
applyFilters();
