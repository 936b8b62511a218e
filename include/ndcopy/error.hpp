// The errors that the library reports.
#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "ndcopy/export.hpp"

namespace ndcopy {

/// Says why a call was refused or failed. The numbers are stable, and later versions may add codes.
enum class ErrorCode : int {
  ok = 0,
  shape_mismatch = 1,
  destination_overlaps_itself = 2,
  overlap_undecided = 3,
  unsupported_conversion = 4,
  rank_too_high = 5,
  overflow = 6,
  out_of_bounds = 7,
  invalid_argument = 8,
  wrong_device = 9,
  no_device = 10,
  out_of_memory = 11,
  backend_failure = 12,
  not_capturable = 13,     ///< The stream is capturing a graph and the copy needs the CPU.
  route_unavailable = 14,  ///< `Options::route` names a route that cannot do this copy.
  plan_mismatch = 15,      ///< The views differ from those that the `Plan` was made for.
  entries_conflict = 16,   ///< One entry of a batch writes bytes that another reads or writes.
  access_conflict = 17,    ///< An access to a field or tracked buffer overlaps a live one.
};

/// Returns the enumerator's name, such as "shape_mismatch".
NDCOPY_API std::string_view to_string(ErrorCode code) noexcept;
/// Lists every code that the library knows, including `ok`.
NDCOPY_API std::span<const ErrorCode> all_error_codes() noexcept;

/// The exception that the library throws. `what()` gives the offending values, and says how to
/// correct the call.
class NDCOPY_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

/// The result of `check`. It holds the code and the message that an `Error` would carry.
class Status {
 public:
  Status() = default;
  Status(ErrorCode code, std::string message) : code_(code), message_(std::move(message)) {}

  [[nodiscard]] bool ok() const noexcept { return code_ == ErrorCode::ok; }
  explicit operator bool() const noexcept { return ok(); }
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  [[nodiscard]] const std::string& message() const noexcept { return message_; }

 private:
  ErrorCode code_ = ErrorCode::ok;
  std::string message_;
};

}  // namespace ndcopy
