// Each field is compared with what the reference makes of it.
{
  arithmetic: [1 + 2 * 3, 7 / 2, 7 % 3, -7 % 3, 5.5 % 2, 1 << 40, -8 >> 1, 6 & 3, 6 | 3, 6 ^ 3, ~5, +1],
  numbers: [0, 1.0, 0.1, 0.1 + 0.2, 1 / 3, 1e3, 1e-7, 2.5e-10, 1000000, 4294967296, 9007199254740993, 1e18],
  hugeNumbers: [1e21, 1e100, -1e19, 1.5e300],
  strings: ['yes', 'no', 'on', 'n', 'null', '~', '', '0644', '1e3', '0x1F', '1_000', '1:30', '2025-01-01', '<<', ' a '],
  keys: { yes: 1, '1': 2, 'null': 3, '': 4, '<<': { a: 1 }, 'é': 5 },
  escapes: ['\u00e9\t\n\r\b\f\\', "\"'", @'a\n''b', @"c""d", '日本語😀', '\u007f\u0001'],
  surrogates: '\ud83d\ude00',
  comparisons: [1 < 2, 'a' < 'b', [1, 2] < [1, 3], { a: [1] } == { a: [1] }, { a:: 1 } == {}, 1 != '1', null == null],
  logic: [true || error 'lazy', false && error 'lazy', !true, if false then 1],
  joined: ['a' + 1, 1.5 + 'a', 'a' + null, 'a' + [1, 'b', []], 'a' + { b: { c: true }, d: {} }, [1] + [2], '' + 1e15],
  slices: [[0, 1, 2, 3, 4][1:4:2], [0, 1, 2][1:], 'héllo'[1:3], 'héllo'[1], 'hello'[::2], [0, 1][5:]],
  comprehensions: [[x, y] for x in [1, 2, 3] if x != 2 for y in ['a', 'b']],
  objectComprehension: { local twice = x + x, [x]: twice for x in ['a', 'b'] },
  optionalField: { [if false then 'a']: 1, ['b' + 'c']: 2 },
  inheritance: { a: 1, b: self.a, c: { d: 1 }, e: [1] } + { a: super.a + 1, c+: { f: 2 }, e+: [2], g+: 3 },
  visibility: { a:: 1, b:: 2, c: 3 } + { a: 4, b::: 5, c:: 6 },
  mixins: local add(n) = { total+: n }; { total: 0, twice: self.total * 2 } + add(1) + (add(2) + add(3)),
  membership: ['a' in { a:: 1 }, ({ a: 1 } + { b: 'a' in super, c: 'z' in super })],
  outermost: $.arithmetic[0],
  functions: local f(a, b=a + 1, c=b * 2) = [a, b, c]; [f(1), f(1, c=0), f(b=5, a=2), (function(x) function(y) x + y)(1)(2)],
  recursion: local even(n) = n == 0 || odd(n - 1), odd(n) = n != 0 && even(n - 1); even(100),
  deepRecursion: local sum(n) = if n == 0 then 0 else n + sum(n - 1); sum(400),
  strictTail: local sum(n, total) = if n == 0 then total else sum(n - 1, total + n) tailstrict; sum(100, 0),
  laziness: [[error 'unused', 1][1], { a: error 'unused', b: 2 }.b, local unused = error 'unused'; 3],
  assertions: assert 1 < 2 : 'never'; { assert self.a > 0, a: 1 },
  format: ['%s %d %05.2f %x %X %o %c %%' % ['a', 3, 3.14159, 255, 255, 8, 65], '%(a)s-%(b)03d' % { a: 'x', b: 7 }],
  formatWidths: ['%-5s|%5s|%+d|% d|%#x|%*d' % ['a', 'b', 1, 2, 255, 4, 7], '%s' % [[1]], '%d' % 2.7, '%.0f' % 2.4],
  formatExponents: ['%e' % 12345.678, '%g' % 0.5, '%g' % 1e10, '%.3g' % 1234.5],
  block: |||
    one
      two

    three
  |||,
  chompedBlock: |||-
    one
  |||,
  escapedSlash: '\/',
  negativeSlices: [[1, 2, 3][-2:], [1, 2, 3][:-1], 'hello'[1:-1]],
  noSuper: { b: 'a' in super },
  lazyItems: [std.length([x for x in [error 'unused']]), std.length(std.filter(function(x) true, [error 'unused']))],
  longTail: local sum(n, total) = if n == 0 then total else sum(n - 1, total + n) tailstrict; sum(20000, 0),
  fractionsAsText: ['' + 0.1, 1e-7 + '', '' + 1e23, 'a' + [0.1, { b: -1 / 3 }], '%s' % 0.1, '%*s %% %s' % [25, 0.1, [0.2]]],
  fractionsByKey: '%(a)s %(a).2f %%' % { a: 0.125, b: error 'unused' },
  fractionsInherited: { a: 'x', 'b c':: 0.1 } + { a+: 0.1, 'b c'+::: 'y', d+: 0.1 },
  operatorsAnywhere: local x = 1; -x+-x /* + */ +(x)%2+{ a: 1 }.a+(function(y=x+1) y)()+local z = 2; z+if true then 1 else 2+3,
  operatorsInObjects: [
    { local a = 'x' + 0.1, [k + 0.1]: a + 0.2 for k in ['' + 0.3] if k + 0.1 != '' },
    { a: 1 } { assert '' + 0.1 != '0.1', f(p='' + 0.1):: p + 0.2, b: self.f(), ['' + 0.1]: super['a' + ''] + 1 },
  ],
  ownStd: local std = { a: 0.1 }; std.a + '',
  formatRounding: [
    [format % n for n in [0, 0.5, 2.5, -2.5, 2.6, -2.7, 0.96, -0.04, 0.125, 0.35, 1.005, 2.675, 123456.5]]
    for format in ['%.0f', '%.1f', '%+08.2f', '%.2e', '%g', '%.3g', '%d', '%x']
  ],
  formatStars: '%.*f %*.*e' % [2, 0.125, 12, 1, 2.25],
  formatCharacters: '%5s' % 'é',
}
