// Runs before the first paint, so that a chosen theme never flashes. Django's admin reads the same key.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto";
