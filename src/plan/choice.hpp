#pragma once

#include "ndcopy/options.hpp"
#include "support/fail.hpp"

namespace ndcopy::detail {

/// A route and the reason for it, which is a literal.
struct Choice {
  Route route;
  const char* reason;
};

inline constexpr const char* forced_reason = "the options ask for this route";

[[noreturn]] inline void refuse_route(Route route, const char* why) {
  fail(ErrorCode::route_unavailable, "the route '{}' cannot do this copy: {}; use Route::automatic",
       to_string(route), why);
}

}  // namespace ndcopy::detail
