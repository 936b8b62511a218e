// Plans the rows of the workload tables for a described machine, without any memory.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "plan/explain.hpp"
#include "plan/select.hpp"
#include "workload/table.hpp"

namespace ndcopy::detail {

using workload::Workload;

// Nothing here touches an element.
inline auto* const dst_buffer = reinterpret_cast<std::byte*>(uintptr_t{1} << 56);
inline auto* const src_buffer = reinterpret_cast<std::byte*>(uintptr_t{1} << 58);

inline std::vector<Workload> table(const std::string& name) {
  return workload::read_table(NDCOPY_WORKLOADS "/" + name + ".tsv", false);
}

inline Workload row(const std::string& table_name, std::string_view name) {
  for (const Workload& w : table(table_name)) {
    if (w.name == name) return w;
  }
  throw std::out_of_range{std::string{name}};
}

inline Explanation planned(const Workload& w, Options options = {}, Conditions conditions = {}) {
  conditions.threads = options.threads > 0 ? options.threads : 16;
  const View dst = w.view(w.dst, dst_buffer);
  const View src = w.view(w.src, w.same_buffer ? dst_buffer : src_buffer);
  conditions.dst = Endpoint{.memory = w.dst.memory}.shifted(address_of(dst.data()));
  conditions.src = Endpoint{.memory = w.src.memory}.shifted(address_of(src.data()));
  const Problem problem = make_problem(dst.raw(), src.raw(), {.conjugate = w.conjugate});
  Schedule schedule;
  plan_copy({problem, conditions, options}, schedule);
  return explain(problem, schedule);
}

}  // namespace ndcopy::detail
