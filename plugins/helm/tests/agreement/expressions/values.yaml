text: hello world
blank: ""
one: 1
half: 0.5
million: 1000000
big: 12345678901234567890
tiny: 0.00001234
flag: true
list: [a, 1, true, null, {k: v}, [x]]
names: [b, a, c]
map: {b: 2, a: 1, c: {d: [1, 2], e: ""}}
none: {}
nothing: []
items: [{name: a, port: 80}, {name: b, port: 8080, tags: [x, y]}]
typed: {octal: 0644, hex: 0x1F, yes: yes, date: 2024-01-31, exp: 1e3, under: 1_000, str: "1.10", 1.5: key, sexa: "1:30"}
anchors:
  base: &base {a: 1, b: 2}
  merged: {<<: *base, b: 3}
long: Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor incididunt ut labore et dolore magna aliqua. Ut enim ad minim veniam, quis nostrud exercitation
block: |
  line one
    line two

template: "{{ .Release.Name }}-{{ .Values.one }}"
