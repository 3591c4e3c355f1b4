// Keeps the reader's place in the history when a link is followed, so that Back returns to it.
"use strict";

const landmarks = [...document.querySelectorAll("a, .chart")];
const FILTERS = ["search", "tag"].map(byId).filter(Boolean);

// The panel's height changes with the state, so a place is an element's position on the screen.
function rememberPlace(element) {
  const box = element.closest(".scrolls");
  const place = {
    landmark: landmarks.indexOf(element), top: element.getBoundingClientRect().top,
    scroll: box && [box.scrollLeft, box.scrollTop], filters: FILTERS.map(({ value }) => value),
  };
  history.replaceState(place.landmark < 0 ? null : place, "");
}

function returnToPlace({ landmark, top, scroll, filters }) {
  const element = landmarks[landmark];
  if (FILTERS.some(({ value }, n) => value !== filters[n])) setFilter(...filters);
  if (scroll) element.closest(".scrolls").scrollTo(...scroll);
  scrollBy(0, element.getBoundingClientRect().top - top);
  element.focus({ preventScroll: true });
}
