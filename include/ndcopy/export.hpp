#pragma once

/// Marks what the shared library exports. Everything else in it is hidden.
#define NDCOPY_API __attribute__((visibility("default")))
/// Hides a member of an exported class that only the library itself calls.
#define NDCOPY_HIDDEN __attribute__((visibility("hidden")))
