// Any text gives copies that the command can go on with, or an error that names the file.
#include "input.hpp"
#include "workload/table.hpp"
#include "workload/trial.hpp"

namespace fuzz {
namespace {

std::string reading_of(const std::string& text, bool host_only) try {
  std::string all;
  for (const workload::Workload& w : workload::parse_table(text, "table", host_only)) {
    require(w.dst.strides.size() == w.shape.size() && w.src.strides.size() == w.shape.size(),
            "a row has not one stride for each axis");
    if (verdict(w)) {
      require(w.begin(w.dst) >= 0 && w.begin(w.src) >= 0, "a row reaches before its buffer");
      require(fits(w, ndcopy::Device{}), "a row is too large for any buffer");
    }
    all += w.describe() + '\n';
  }
  require(!all.empty(), "a table has no rows and no error");
  return all;
} catch (const workload::TableError& error) {
  require(std::string_view{error.what()}.starts_with("table:"), error.what());
  return error.what();
}

}  // namespace

void tables(Bytes bytes) {
  const std::string text{bytes.begin(), bytes.end()};
  const bool host_only = text.size() % 2 == 0;
  const std::string reading = reading_of(text, host_only);
  if (text.starts_with('\xFF') || text.starts_with('\xFE')) return;  // It may be UTF-16.
  require(reading_of("\xEF\xBB\xBF" + text + "\r\n", host_only) == reading,
          "a byte-order mark and a line end change the reading");
}

}  // namespace fuzz
