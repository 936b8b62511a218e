#include "workload/cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

namespace workload {
namespace {

constexpr std::string_view no_break_space = "\xC2\xA0";

void append_utf8(std::string& out, char32_t code) {
  const int more = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  out += static_cast<char>(more == 0 ? code : (0xFF80U >> more) | code >> (6 * more));
  for (int i = more - 1; i >= 0; --i) out += static_cast<char>(0x80U | (code >> (6 * i) & 0x3FU));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return static_cast<char32_t>(big_endian ? first << 8 | second : second << 8 | first);
  };
  std::string out;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >> 10 == 0x36 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3FFU) << 10 | (unit(at) & 0x3FFU));
    }
    append_utf8(out, code);
  }
  return out;
}

/// UTF-8 without a byte-order mark, in which every line ends with '\n' and all spaces are plain.
std::string normalised(std::string text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    text = from_utf16(text, text[0] == '\xFE');
  std::string_view rest = text;
  while (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
  std::string out;
  while (!rest.empty()) {
    const bool wide_space = rest.starts_with(no_break_space);
    const char plain = rest[0] == '\r' ? '\n' : rest[0];
    out += wide_space ? ' ' : plain;
    rest.remove_prefix(wide_space || rest.starts_with("\r\n") ? 2 : 1);
  }
  return out + '\n';
}

std::string trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\n");
  if (first == std::string_view::npos) return {};
  return std::string{text.substr(first, text.find_last_not_of(" \t\n") + 1 - first)};
}

class Splitter {
 public:
  Splitter(std::string_view text, const std::string& file) : rest_(text), file_(file) {}

  std::vector<Record> split() {
    std::vector<Record> records;
    for (; !rest_.empty(); ++line_) {
      const std::string_view line = rest_.substr(0, rest_.find('\n'));
      const size_t first = line.find_first_not_of(" \t\",;");
      if (first == std::string_view::npos || line[first] == '#') {
        rest_.remove_prefix(line.size() + 1);
        continue;
      }
      if (records.empty()) choose_separator(line);
      Record& record = records.emplace_back(Record{line_, {}});
      for (bool more = true; more; rest_.remove_prefix(1)) {
        record.cells.push_back(take_cell(record));
        more = rest_[0] == separator_;
      }
    }
    return records;
  }

 private:
  void choose_separator(std::string_view header) {
    for (const char candidate : {',', ';', '\t'}) {
      if (header.find(candidate) != std::string_view::npos) separator_ = candidate;
    }
  }

  /// Stops at the separator or line end that follows.
  std::string take_cell(const Record& record) {
    rest_.remove_prefix(rest_.find_first_not_of(' '));
    std::string cell = rest_[0] == '"' ? take_quoted(record) : "";
    const size_t end = rest_.find_first_of(std::string{separator_, '\n'});
    cell += rest_.substr(0, end);
    rest_.remove_prefix(end);
    return trimmed(cell);
  }

  std::string take_quoted(const Record& record) {
    std::string cell;
    for (;;) {
      const size_t close = rest_.find('"', 1);
      if (close == std::string_view::npos) {
        throw TableError{
            fmt::format("{}:{}: column {}: the quote is never closed; add the closing one", file_,
                        record.line, record.cells.size() + 1)};
      }
      cell += rest_.substr(1, close - 1);
      rest_.remove_prefix(close + 1);
      if (rest_[0] != '"') break;
      cell += '"';
    }
    line_ += static_cast<int>(std::ranges::count(cell, '\n'));
    return cell;
  }

  std::string_view rest_;
  const std::string& file_;
  char separator_ = '\t';
  int line_ = 1;
};

}  // namespace

std::vector<Record> split_cells(std::string text, const std::string& file) {
  const std::string plain = normalised(std::move(text));
  return Splitter{plain, file}.split();
}

}  // namespace workload
