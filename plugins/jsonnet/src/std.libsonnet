// What rsjsonnet does otherwise than the reference. Here `std` and the operators are still rsjsonnet's.
local native = { [name]: std.native('__holdfast_' + name) for name in ['mark', 'unmark', 'text', 'byPosition', 'formatValues'] };
local items(arr) = if std.isString(arr) then std.stringChars(arr) else arr;
local characters(chars) = if std.isArray(chars) then std.join('', [c for c in chars if std.isString(c) && std.length(c) == 1]) else chars;
local same(x) = x;
local whole(x) = if !std.isNumber(x) then x else if x < 0 then std.ceil(x) else std.floor(x);
local text(value) = if std.isString(value) then value else std.toString(native.text(value));
local texts(object) = std.mapWithKey(function(_, value) text(value), object);

local format(str, vals) =
  if !std.isString(str) then std.format(str, vals)
  else if std.isArray(vals) then std.format(str, native.formatValues(str, vals))
  else if !std.isObject(vals) then format(str, [vals])
  else
    local found = native.byPosition(str);
    if found == null then std.format(str, vals) else format(found[0], [vals[key] for key in found[1]]);

// A trace leaves out the calls whose name starts so.
local __holdfast_add(a, b) = if std.isString(a) == std.isString(b) then a + b else text(a) + text(b);
local __holdfast_extend(inherited, a, b) = if inherited then __holdfast_add(a, b) else b;
local __holdfast_mod(a, b) = if std.isString(a) then format(a, b) else a % b;

local iniSection(section) =
  std.mapWithKey(function(_, value) if std.isArray(value) then std.map(text, value) else text(value), section);

local element(node) =
  if std.isArray(node) then [if std.isObject(part) then texts(part) else element(part) for part in node] else node;

// Applies YAML's `<<` keys. A mapping's own keys win, and then those of the earlier source.
local merged(value) =
  if std.isArray(value) then std.map(merged, value)
  else if !std.isObject(value) then value
  else
    local own = std.mapWithKey(function(_, field) merged(field), value);
    local sources = if std.isArray(own['<<']) then own['<<'] else [own['<<']];
    if !('<<' in own && std.all(std.map(std.isObject, sources))) then own
    else std.foldl(function(all, source) source + all, sources, std.objectRemoveKey(own, '<<'));

{
  __holdfast_add: __holdfast_add,
  __holdfast_extend: __holdfast_extend,
  __holdfast_mod: __holdfast_mod,

  std: std {
    toString(a):: text(a),
    format(str, vals):: format(str, vals),
    mod(a, b):: __holdfast_mod(a, b),
    escapeStringBash(str_):: std.escapeStringBash(text(str_)),
    escapeStringDollars(str_):: std.escapeStringDollars(text(str_)),
    escapeStringJson(str_):: std.escapeStringJson(text(str_)),
    escapeStringPython(str):: std.escapeStringPython(text(str)),
    escapeStringXML(str_):: std.escapeStringXML(text(str_)),
    manifestJsonEx(value, indent, newline='\n', key_val_sep=': ')::
      native.unmark(std.manifestJsonEx(native.mark(value), indent, newline, key_val_sep)),
    manifestYamlDoc(value, indent_array_in_object=false, quote_keys=true)::
      native.unmark(std.manifestYamlDoc(native.mark(value), indent_array_in_object, quote_keys)),
    manifestYamlStream(value, indent_array_in_object=false, c_document_end=true, quote_keys=true)::
      native.unmark(std.manifestYamlStream(native.mark(value), indent_array_in_object, c_document_end, quote_keys)),
    manifestTomlEx(value, indent):: native.unmark(std.manifestTomlEx(native.mark(value), indent)),
    manifestPython(v):: native.unmark(std.manifestPython(native.mark(v))),
    manifestPythonVars(conf):: native.unmark(std.manifestPythonVars(native.mark(conf))),
    manifestXmlJsonml(value):: std.manifestXmlJsonml(element(value)),
    manifestIni(ini):: std.manifestIni({
      [if std.objectHas(ini, 'main') then 'main']: iniSection(ini.main),
      sections: std.mapWithKey(function(_, section) iniSection(section), ini.sections),
    }),
    parseYaml(str):: if std.member(str, '<<') then merged(std.parseYaml(str)) else std.parseYaml(str),

    foldl(func, arr, init):: std.foldl(func, items(arr), init),
    foldr(func, arr, init):: std.foldr(func, items(arr), init),
    sort(arr, keyF=same):: std.sort(items(arr), keyF),
    uniq(arr, keyF=same):: std.uniq(items(arr), keyF),
    set(arr, keyF=same):: std.set(items(arr), keyF),
    setMember(x, arr, keyF=same):: std.setMember(x, items(arr), keyF),
    member(arr, x):: !(std.isString(arr) && x == '') && std.member(arr, x),
    stripChars(str, chars):: std.stripChars(str, characters(chars)),
    lstripChars(str, chars):: std.lstripChars(str, characters(chars)),
    rstripChars(str, chars):: std.rstripChars(str, characters(chars)),
    strReplace(str, from, to)::
      if from == '' then error 'std.strReplace cannot replace an empty string' else std.strReplace(str, from, to),
    objectRemoveKey(obj, key):: { [name]: obj[name] for name in std.objectFields(obj) if name != key },
    range(from, to):: std.range(whole(from), whole(to)),
    makeArray(sz, func):: std.makeArray(whole(sz), func),
    repeat(what, count):: std.repeat(what, whole(count)),
    substr(str, from, len):: std.substr(str, whole(from), whole(len)),
    isEven(x):: std.round(x) % 2 == 0,
    isOdd(x):: std.round(x) % 2 != 0,
    log2(x):: std.log(x) / std.log(2),
    log10(x):: std.log(x) / std.log(10),
  },
}
