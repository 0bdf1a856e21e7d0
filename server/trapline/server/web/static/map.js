// The traps on a map. With no tiles it has coastlines, borders, a grid of degrees and a scale.

const CLUSTER_PX = 34;
const MOST_LABELS = 25;
const TONES = { bad: "urgent alert", warn: "alert", good: "no alert", idle: "not running" };

// Leaflet takes strings as HTML, so names reach it only inside elements.
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const fetchJson = async (address) => (await fetch(address)).json();

function drawGrid(map, layer) {
  const view = map.getBounds().pad(0.5);
  const span = view.getNorth() - view.getSouth();
  const step = [30, 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002].find((size) => span / size > 5) ?? 0.001;
  const line = (...ends) => L.polyline(ends, { className: "grid", weight: 1, interactive: false }).addTo(layer);
  const label = (at, degrees, sides, iconAnchor) => {
    const html = `${Number(Math.abs(degrees).toFixed(3))}°${sides[Number(degrees < 0)]}`;
    const icon = L.divIcon({ className: "degrees", html, iconSize: [56, 16], iconAnchor });
    L.marker(at, { icon, interactive: false, keyboard: false }).addTo(layer);
  };
  const shown = map.getBounds();
  const from = (edge) => Math.floor(edge / step) * step;
  for (let y = from(view.getSouth()); y < view.getNorth(); y += step) {
    line([y, view.getWest()], [y, view.getEast()]);
    if (Math.abs(y) < 85) label([y, shown.getEast()], y, "NS", [56, 16]);
  }
  for (let x = from(view.getWest()); x < view.getEast(); x += step) {
    line([view.getSouth(), x], [view.getNorth(), x]);
    if (Math.round(x / step) % 2 === 0) label([shown.getNorth(), x], L.latLng(0, x).wrap().lng, "EW", [-3, -2]);
  }
}

function clusters(map, pins) {
  const groups = [];
  for (const pin of pins.filter(({ at }) => map.getBounds().pad(0.3).contains(at))) {
    const point = map.project(pin.at);
    const near = groups.find((group) => group.point.distanceTo(point) < CLUSTER_PX);
    if (near) near.pins.push(pin);
    else groups.push({ point, pins: [pin] });
  }
  return groups.map((group) => group.pins);
}

function marker(map, group, labelled) {
  const [first] = group;
  const tone = Object.keys(TONES).find((name) => group.some((pin) => pin.tone === name)) ?? "good";
  const caught = group.reduce((sum, pin) => sum + (pin.individuals ?? 0), 0);
  const name = group.length > 1 ? `${group.length} traps` : first.name;
  const label = caught ? `${name}: ${caught.toLocaleString("en")}` : name;
  const icon = L.divIcon({ className: `pin ${tone}`, iconSize: 24, html: group.length > 1 ? String(group.length) : "" });
  const made = L.marker(first.at, { icon, title: first.tone ? `${label}, ${TONES[tone]}` : label, autoPanOnFocus: false });
  made.bindTooltip(element("span", { textContent: label }), { permanent: labelled, direction: "right", offset: [8, 0] });
  const open = () => {
    const bounds = L.latLngBounds(group.map(({ at }) => at));
    if (group.length === 1) return location.assign(`/traps/${first.id}`);
    if (map.getBoundsZoom(bounds, false, [120, 120]) > map.getZoom() && !bounds.getNorthEast().equals(bounds.getSouthWest())) {
      return map.fitBounds(bounds, { padding: [60, 60] });
    }
    const links = element("div");
    links.append(...group.map((pin) => element("a", { href: `/traps/${pin.id}`, textContent: pin.name })));
    return L.popup({ maxHeight: 180 }).setLatLng(first.at).setContent(links).openOn(map);
  };
  return made.on("click", open).on("keypress", ({ originalEvent }) => originalEvent.key === "Enter" && open());
}

async function draw(box) {
  const { source, tiles, credit } = box.dataset;
  const given = source ? await fetchJson(source) : JSON.parse(box.dataset.pins);
  const pins = given.filter((pin) => pin.latitude != null).map((pin) => ({ ...pin, at: L.latLng(pin.latitude, pin.longitude) }));
  if (!pins.length) {
    box.classList.add("empty");
    box.append(element("p", { textContent: "To see a trap on the map, give its position on its Deployments page." }));
    return;
  }
  // The wheel and one finger keep scrolling the page.
  const map = L.map(box, { scrollWheelZoom: false, dragging: !L.Browser.mobile, minZoom: 1, maxZoom: 18 });
  map.attributionControl.setPrefix(false);
  L.control.scale({ imperial: false }).addTo(map);
  // Without tiles, a close view of a single site would show nothing.
  const maxZoom = tiles || pins.some(({ at }) => !at.equals(pins[0].at)) ? 16 : 5;
  map.fitBounds(pins.map(({ at }) => at), { paddingTopLeft: [60, 60], paddingBottomRight: [120, 60], maxZoom });
  if (tiles) {
    const attribution = element("span", { textContent: credit }).outerHTML;
    L.tileLayer(tiles, { attribution, referrerPolicy: "origin" }).addTo(map);
  } else {
    const style = { className: "land", weight: 0.7, fillOpacity: 1 };
    const countries = await fetchJson("/static/vendor/world-atlas/countries.json");
    L.geoJSON(countries, { style, interactive: false, attribution: "Natural Earth" }).addTo(map);
  }
  const layer = L.layerGroup().addTo(map);
  const redraw = () => {
    layer.clearLayers();
    if (!tiles) drawGrid(map, layer);
    const groups = clusters(map, pins);
    for (const group of groups) marker(map, group, groups.length <= MOST_LABELS).addTo(layer);
  };
  map.on("moveend", redraw);
  redraw();
}

document.querySelectorAll(".map").forEach(draw);
