// What jrsonnet's library lacks, or does otherwise than the reference. Here `std` is still jrsonnet's.
local items(arr) = if std.isString(arr) then std.stringChars(arr) else arr;

local yamlKey(key) =
  local isPlain(c) = std.member('abcdefghijklmnopqrstuvwxyz0123456789_-/.', std.asciiLower(c));
  if std.all(std.map(isPlain, std.stringChars(key))) then
    local entry = std.manifestYamlDoc({ [key]: 0 }, quote_keys=false);
    std.substr(entry, 0, std.length(entry) - std.length(': 0'))
  else std.escapeStringJson(key);

// Asked for bare keys, jrsonnet takes the quotes off values too.
local yamlWithBareKeys(document, indentArrays) =
  local isBranch(value) = (std.isArray(value) || std.isObject(value)) && std.length(value) > 0;
  local write(value, indent) =
    local below(child, at) = '\n' + at + write(child, at);
    local item(child) =
      if !isBranch(child) then ' ' + write(child, indent)
      else if std.isArray(child) then below(child, indent + '  ')
      else ' ' + write(child, indent + '  ');
    local field(child) =
      if !isBranch(child) then ' ' + write(child, indent)
      else below(child, if std.isArray(child) && !indentArrays then indent else indent + '  ');
    if !isBranch(value) then std.strReplace(std.manifestYamlDoc(value), '\n', '\n' + indent)
    else if std.isArray(value) then std.join('\n' + indent, ['-' + item(child) for child in value])
    else std.join('\n' + indent, [yamlKey(key) + ':' + field(value[key]) for key in std.objectFields(value)]);
  write(document, '');

std {
  manifestYamlDoc(value, indent_array_in_object=false, quote_keys=true)::
    if quote_keys then std.manifestYamlDoc(value, indent_array_in_object)
    else yamlWithBareKeys(value, indent_array_in_object),
  foldl(func, arr, init):: std.foldl(func, items(arr), init),
  foldr(func, arr, init):: std.foldr(func, items(arr), init),
  reverse(arr):: std.reverse(items(arr)),
  isEmpty(str):: std.length(str) == 0,
  slice(indexable, index, end, step)::
    local fromStart(at) = if at != null && at < 0 then std.max(0, std.length(indexable) + at) else at;
    local or(value, default) = if value == null then default else value;
    indexable[or(fromStart(index), 0):or(fromStart(end), std.length(indexable)):or(step, 1)],
  escapeStringJson(str_):: std.escapeStringJson(std.toString(str_)),
  // jrsonnet's adds one character at a time, which a long text's stack does not survive.
  escapeStringDollars(str_):: std.strReplace(std.toString(str_), '$', '$$'),
  pi:: 3.14159265358979323846,
  deg2rad(x):: x * self.pi / 180,
  rad2deg(x):: x * 180 / self.pi,
  log2(x):: std.log(x) / std.log(2),
  log10(x):: std.log(x) / std.log(10),
  hypot(a, b):: std.sqrt(a * a + b * b),
  atan2(y, x)::
    if x > 0 then std.atan(y / x)
    else if x < 0 then std.atan(y / x) + (if y < 0 then -self.pi else self.pi)
    else std.sign(y) * self.pi / 2,
  flattenDeepArray(value)::
    if std.isArray(value) then std.flattenArrays([self.flattenDeepArray(item) for item in value]) else [value],
  trim(str):: std.stripChars(str, ' \t\n\f\r\u0085\u00a0'),
}
