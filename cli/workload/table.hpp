#pragma once

#include "workload/cells.hpp"
#include "workload/workload.hpp"

namespace workload {

/// The copies of a table, in the format of docs/command.md. A row with `any` gives one for each
/// combination of spaces; with `host_only`, every space is pageable and each row gives one. Throws
/// `TableError`.
std::vector<Workload> parse_table(std::string text, const std::string& file, bool host_only);

/// As `parse_table`, from a file.
std::vector<Workload> read_table(const std::string& path, bool host_only);

}  // namespace workload
