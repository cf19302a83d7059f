// Ticking rows of a list, and handing them to a bulk action.
import { openAction } from "./drawer.js";

document.addEventListener("change", ({ target }) => {
  const form = target.closest(".selection");
  if (!form) return;
  const rows = [...form.querySelectorAll("[name=selected]")];
  const everything = form.elements.everything;
  if (target.name !== "selected") rows.forEach((row) => (row.checked = target.checked));
  if (!target.checked) everything.checked = false;
  const ticked = rows.filter((row) => row.checked).length;
  form.querySelector("[data-tick-page]").checked = ticked === rows.length;
  form.querySelector("output").value = `${everything.checked ? everything.dataset.count : ticked} selected`;
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches(".selection")) return;
  event.preventDefault();
  const query = new URLSearchParams(new FormData(event.target));
  openAction("GET", `${event.submitter.getAttribute("formaction")}?${query}`);
});
