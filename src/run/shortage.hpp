// The standard library reports a host without memory or threads by exceptions of its own. Callers
// are promised an `Error`.
#pragma once

#include <exception>

namespace ndcopy::detail {

/// For a handler. Throws `out_of_memory`, naming `operation`, in place of such an exception, and
/// any other as it is.
[[noreturn, gnu::cold]] void rethrow_as_error(const char* operation);

/// The same as a value.
std::exception_ptr current_error(const char* operation) noexcept;

}  // namespace ndcopy::detail
