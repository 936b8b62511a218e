// How a module's exceptions become the table's results.
#pragma once

#include <array>
#include <cstdio>
#include <exception>
#include <new>
#include <string>

#include "backends/table.hpp"

namespace ndcopy::detail {

/// What a module's functions throw inside.
struct Failure {
  Result result;
  std::string message;
};

inline std::array<char, 1024>& last_message() {
  thread_local std::array<char, 1024> message;
  return message;
}

inline const char* last_error() { return last_message().data(); }

template <class Work>
Result result_of(const Work& work) noexcept {
  const auto report = [](Result result, const char* message) {
    std::snprintf(last_message().data(), last_message().size(), "%s", message);
    return result;
  };
  try {
    work();
    return Result::ok;
  } catch (const Failure& failure) {
    return report(failure.result, failure.message.c_str());
  } catch (const std::bad_alloc&) {
    return report(Result::out_of_memory, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(Result::failure, error.what());
  }
}

/// Gives a function that needs no context the table's form.
template <auto Function, class... Args>
Result anywhere(Args... args) {
  return result_of([&] { Function(args...); });
}

}  // namespace ndcopy::detail
