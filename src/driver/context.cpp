#include "driver/context.hpp"

#include <pthread.h>
#include <cstdio>

#include <memory>
#include <new>

#include "support/fail.hpp"

namespace ndcopy::detail {

std::string Context::name() const { return fmt::format("{}:{}", module_->name, index_); }

void Context::raise(Result result, const char* operation) const {
  if (result != Result::context_lost) module_->raise(result, name(), operation);
  if (is_inherited()) {
    fail(ErrorCode::backend_failure,
         "{}: {} failed, as the device was opened before the process forked; copy on the host, or "
         "start the child without fork",
         name(), operation);
  }
  // The caller may free its arrays on this error, so a host step that has begun must end first.
  const std::scoped_lock lock{health_->host_steps};
  raise_loss(operation);
}

void Context::raise_loss(const char* operation) const {
  fail(ErrorCode::backend_failure, "{}: {} failed, as the context is lost: {}; restart the process",
       name(), operation, health_->why_lost.data());
}

void Context::refuse_capture() const {
  fail(ErrorCode::not_capturable,
       "the stream is capturing a graph, and {} takes no part in graphs; call outside the capture",
       name());
}

void Context::note_loss(const char* reason) const noexcept {
  std::call_once(health_->first_loss, [&] {
    std::snprintf(health_->why_lost.data(), health_->why_lost.size(), "%s", reason);
    health_->lost.store(true);
  });
}

void Context::note_destruction() const noexcept {
  note_loss("its owner has destroyed it");
  health_->destroyed.store(true);
}

void Context::probe() const noexcept {
  if (module_->table->probe_context == nullptr || health_->probing.exchange(true)) return;
  const auto ask = [](void* argument) -> void* {
    const std::unique_ptr<Context> context{static_cast<Context*>(argument)};
    context->attempt(&BackendTable::probe_context);
    context->health_->probing.store(false);
    return nullptr;
  };
  // Without memory or a thread this probe is left out, and a later one tries again.
  auto* const copy = new (std::nothrow) Context{*this};
  if (pthread_t thread{}; copy != nullptr && pthread_create(&thread, nullptr, ask, copy) == 0) {
    pthread_detach(thread);
    return;
  }
  delete copy;
  health_->probing.store(false);
}

bool Context::mark_end(StreamHandle stream, EventHandle event) const noexcept {
  if (is_lost()) return false;
  // A second try comes before waiting, as the caller may be the one who holds the stream up.
  for (int tries = 0; tries < 2; ++tries) {
    if (attempt(&BackendTable::record_event, stream, event) == Result::ok) return true;
  }
  return attempt(&BackendTable::synchronize, stream) == Result::ok;
}

}  // namespace ndcopy::detail
