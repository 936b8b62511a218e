// What one rank asks for, checked and in the form that both kinds of exchange share. Nothing here
// needs MPI or touches an element.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "mpi/directory.hpp"
#include "mpi/fail.hpp"
#include "mpi/pattern.hpp"
#include "ndcopy/mpi/decomposition.hpp"

namespace ndcopy::mpi::detail {

/// Something that every rank must say alike, in words that follow "asks for".
struct Term {
  ErrorCode code;
  std::string words;
};

struct Request {
  std::vector<Term> terms;
  int axes = 0;
  std::vector<std::int64_t> entry;  // For the directory.
  std::function<Pattern(const Directory& directory, int rank)> find_pattern;
  std::vector<View> dst;       // What the pieces of the receives are in.
  std::vector<ConstView> src;  // And those of the sends.
  bool accumulate = false;
};

Request request_redistribution(const Indices& extents, const std::vector<Part>& wanted,
                               const std::vector<ConstPart>& held);
Request request_halo(const Halo& halo, const std::vector<View>& fields);

/// Leaves room to add a halo and a period to any index.
inline constexpr std::int64_t max_extent = std::int64_t{1} << 60;

/// `name` says what they are, for the message.
inline void require_extents(const Indices& extents, const char* name) {
  if (std::ranges::all_of(extents, [](std::int64_t n) { return n >= 0 && n <= max_extent; }))
    return;
  fail(ErrorCode::invalid_argument, name, " are ", extents, "; give each from 0 to 2^60");
}

/// `box` has as many axes as `extents`. `name` says what it is, for the message.
inline void require_inside(const Box& box, const Indices& extents, const std::string& name) {
  for (int k = 0; k < extents.size(); ++k) {
    if (box.origin[k] >= 0 && box.origin[k] <= extents[k] - box.extents[k]) continue;
    fail(ErrorCode::out_of_bounds, name, ", of extents ", box.extents, " at ", box.origin,
         ", is not within the global extents ", extents, "; check its origin");
  }
}

}  // namespace ndcopy::mpi::detail
