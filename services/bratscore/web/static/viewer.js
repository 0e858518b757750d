// The case viewer: a slider for each plane, and buttons that move all three to a lesion.
(() => {
  "use strict";

  const viewer = document.getElementById("viewer");
  const failure = viewer.querySelector("[role=alert]");
  const moveTo = {};

  for (const figure of viewer.querySelectorAll("[data-plane]")) {
    const [picture, slider, number] = ["img", "input", "output"].map((tag) => figure.querySelector(tag));

    // One request at a time: a quick drag skips slices instead of queueing them.
    const catchUp = () => {
      number.value = slider.value;
      const address = new URL(picture.src);
      if (!picture.complete || address.searchParams.get("index") === slider.value) return;
      address.searchParams.set("index", slider.value);
      picture.src = address;
    };
    slider.addEventListener("input", catchUp);
    picture.addEventListener("load", catchUp);
    picture.addEventListener("error", () => (failure.hidden = false));
    moveTo[figure.dataset.plane] = (index) => {
      slider.value = index;
      catchUp();
    };
  }

  for (const button of document.querySelectorAll("[data-slices]")) {
    button.addEventListener("click", () => {
      for (const [plane, index] of Object.entries(JSON.parse(button.dataset.slices))) moveTo[plane](index);
      document.querySelector("tr.mine")?.classList.remove("mine");
      button.closest("tr").classList.add("mine");
      viewer.scrollIntoView({ block: "nearest" });
    });
  }
})();
