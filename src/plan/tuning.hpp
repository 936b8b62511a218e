#pragma once
#include <cstdlib>
#include <cstdint>
inline std::int64_t tune(const char* name, std::int64_t fallback) {
  const char* v = std::getenv(name);
  return v ? std::atoll(v) : fallback;
}
#define TUNE(name, fallback) ([]() { static const std::int64_t v = tune("T_" #name, fallback); return v; }())
