// Phones hide their scroll bars. This tells style.css on which sides a box hides something.
document$.subscribe(() => {
  const boxes = "div.formula, span.formula > span, .picture, .md-typeset__scrollwrap, pre > code";
  for (const box of document.querySelectorAll(`.md-content :is(${boxes})`)) {
    const mark = () => {
      const hidden = box.scrollWidth - box.clientWidth;
      box.classList.toggle("more-left", box.scrollLeft > 1);
      box.classList.toggle("more-right", hidden - box.scrollLeft > 1);
    };
    // The content changes size too, when a font or a picture arrives.
    const observer = new ResizeObserver(() => requestAnimationFrame(mark));
    for (const node of [box, ...box.querySelectorAll("math, img, table")]) observer.observe(node);
    box.addEventListener("scroll", mark, { passive: true });
  }
});
