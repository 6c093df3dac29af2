// Reject reasons use the Okabe-Ito palette, which colour-blind readers can tell apart.
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f4f5f7; --card: #fff; --ink: #171c26; --soft: #5a6474; --rule: #e2e5ea; --track: #f0f2f5;
  --routed: #2f6bd8; --duplicate: #a3b8de; --rejected: #d9480f; --rest: #b4bcc9;
  --good: #17753f; --warn: #8a5a00; --bad: #c02a1e;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1218; --card: #181d26; --ink: #e8ebf0; --soft: #9aa5b5; --rule: #2a313d; --track: #212733;
    --routed: #5c95f5; --duplicate: #41567e; --rejected: #ff8347; --rest: #566173;
    --good: #56cf8a; --warn: #f0bd4f; --bad: #ff8075;
  }
}
.routed { --tone: var(--routed) } .duplicate { --tone: var(--duplicate) } .rejected { --tone: var(--rejected) }
.rest { --tone: var(--rest) } .good { --tone: var(--good) } .warn { --tone: var(--warn) } .bad { --tone: var(--bad) }
.missing_key { --tone: #56b4e9 } .missing_coordinate { --tone: #009e73 } .invalid_coordinate { --tone: #cc79a7 }
.far_from_road { --tone: #e69f00 } .no_route { --tone: #d55e00 } .missing_date { --tone: #0072b2 }
.unknown_vehicle { --tone: #8f6bc9 }

* { box-sizing: border-box; margin: 0 }
body {
  max-width: 1120px; margin: auto; padding: 32px 24px; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, -apple-system, "Segoe UI", Roboto, sans-serif; font-variant-numeric: tabular-nums;
  overflow-wrap: anywhere;
}
body, main, .stack { display: grid; gap: 16px; grid-template-columns: minmax(0, 1fr) }
h1 { font-size: 28px; line-height: 1.2; letter-spacing: -0.02em; margin: 8px 0 6px }
h2 { font-size: 16px }
code { font: 13px ui-monospace, Menlo, Consolas, monospace }
header p, footer, .note, dt, dd small, .legend, thead { color: var(--soft); font-size: 13px }
.status {
  margin-right: 8px; padding: 3px 10px; border-radius: 99px; font-weight: 600; color: var(--tone);
  background: color-mix(in srgb, var(--tone) 13%, var(--card));
}
.card, .notice { padding: 18px 20px; border: 1px solid var(--rule); border-radius: 10px; background: var(--card) }
.notice {
  padding-block: 11px; font-size: 14px; border-color: color-mix(in srgb, var(--tone) 35%, var(--card));
  background: color-mix(in srgb, var(--tone) 7%, var(--card));
}
.notice strong { color: var(--tone) }
.notice ul { margin-top: 4px; padding-left: 18px }
.cards { display: grid; gap: 16px; grid-template-columns: repeat(2, minmax(0, 1fr)) }
.cards > :last-child:nth-child(odd) { grid-column: 1 / -1 }
.nothing { padding: 20px 0 4px; color: var(--soft) }

dl { display: grid; grid-template-columns: repeat(4, 1fr); gap: 12px 16px; margin: 12px 0 14px }
dd { font-size: 28px; font-weight: 650; letter-spacing: -0.02em; white-space: nowrap }
dd small { margin-left: 8px; font-weight: 400; letter-spacing: 0 }
.swatch { display: inline-block; width: 9px; height: 9px; margin-right: 6px; border-radius: 50%; background: var(--tone) }
.legend { display: flex; flex-wrap: wrap; gap: 2px 14px; margin-top: 10px; padding: 0; list-style: none }

table { width: 100%; margin-top: 10px; border-collapse: collapse; font-size: 14px }
th, td { padding: 5px 14px 5px 0; text-align: left; font-weight: 400; white-space: nowrap }
tr > :last-child { padding-right: 0 }
.ruled tbody tr { border-top: 1px solid var(--rule) }
.ruled td, .ruled th { padding-block: 7px }
.current > * { font-weight: 650 }
.odd { color: var(--warn); font-weight: 650 }
.odd::before { content: "\\26A0\\FE0E\\A0" }
.trend thead th { white-space: normal; overflow-wrap: normal; vertical-align: bottom }
.grow { width: 100%; white-space: normal }
.figure { text-align: right }
.bars .figure + .figure { color: var(--soft) }
th small { display: block; font-size: 12px; line-height: 1.2; color: var(--tone, var(--soft)) }
td code { display: inline-block; margin-right: 12px; font-size: 12px }

svg { display: block; width: 100% }
svg text { fill: var(--soft); font-size: 11.5px }
rect, circle { fill: var(--tone) }
.rule { stroke: var(--rule) }
.marker { stroke: var(--ink); stroke-dasharray: 3 3 }
.bar { height: 10px; min-width: 32px; border-radius: 3px; background: var(--track) }
dl + .bar { height: 14px }
.chart { padding: 32px 10px 22px 40px }
.chart svg { height: 150px; overflow: visible }
.plot { aspect-ratio: 4 / 3; margin-top: 12px; border: 1px solid var(--rule); border-radius: 6px }
.inset { fill: none; stroke: var(--routed); stroke-width: 2 }
.dots { stroke: var(--card); stroke-width: 0.75 }

@media (max-width: 760px) {
  body { padding: 20px 12px }
  h1 { font-size: 23px }
  dd { font-size: 20px }
  td code { margin-right: 4px; font-size: 11px }
  .card, .notice { padding-inline: 14px }
  .cards { grid-template-columns: minmax(0, 1fr) }
  dl { grid-template-columns: repeat(2, 1fr) }
  dd small { display: block; margin: 0 }
  table { font-size: 13px }
  th, td { padding-right: 10px }
  .bars th { white-space: normal; overflow-wrap: anywhere; min-width: 9em }
  .trend { font-size: 11.5px }
  .trend th, .trend td { padding-right: 4px; white-space: normal; overflow-wrap: normal }
  .trend th small { overflow-wrap: anywhere }
  .trend thead { font-size: 11px }
  .wide-only { display: none }
}
@media print { .card { break-inside: avoid } * { print-color-adjust: exact } }
`;
