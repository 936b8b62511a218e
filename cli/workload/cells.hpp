#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace workload {

/// A table that cannot be read. The message starts with the file, and the line where there is one.
class TableError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Record {
  int line;  // Where it starts, from 1.
  std::vector<std::string> cells;
};

/// Splits a table into cells, unquoted and trimmed, without blank and `#` lines. The text may be
/// UTF-8 or UTF-16 with any line ends. Cells are separated by tabs, or, if the header has none, by
/// the semicolons or commas of a spreadsheet's CSV.
std::vector<Record> split_cells(std::string text, const std::string& file);

}  // namespace workload
