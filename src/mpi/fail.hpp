#pragma once

#include <cstdint>
#include <string>

#include "ndcopy/error.hpp"
#include "ndcopy/indexing.hpp"

namespace ndcopy::mpi::detail {

inline void append(std::string& out, std::int64_t number) { out += std::to_string(number); }
inline void append(std::string& out, const Indices& list) {
  out += '[';
  for (int k = 0; k < list.size(); ++k) out += (k == 0 ? "" : ", ") + std::to_string(list[k]);
  out += ']';
}
inline void append(std::string& out, const std::string& words) { out += words; }
inline void append(std::string& out, const char* words) { out += words; }

/// Joins words, integers and `Indices`.
template <class... Items>
std::string text(const Items&... items) {
  std::string out;
  (append(out, items), ...);
  return out;
}

/// Throws an `Error`. The message names the offending values, then the cure.
template <class... Items>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const Items&... items) {
  throw Error{code, text(items...)};
}

}  // namespace ndcopy::mpi::detail
