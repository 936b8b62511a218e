// What all parts of `ndcopy._core` share. The extension does the whole of an ordinary call: it
// reads the arguments (call.hpp), orders the work, and keeps the arrays alive (pending.hpp). For
// rare arguments and for the wording of most refusals it calls the functions of `_helpers.py`.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <ndcopy/ndcopy.hpp>
#include <utility>

namespace core {

namespace nb = nanobind;
namespace nd = ndcopy;

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// The function of this name in `_helpers.py`.
nb::object helper(const char* name);

/// Raises an exception that a helper has built.
[[noreturn]] inline void raise_error(const nb::object& error) {
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error{};
}

/// Takes over the result of a function of Python's C API, and throws if that has failed.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error{};
  return nb::steal(result);
}

inline bool is_true(nb::handle value) {
  const int truth = PyObject_IsTrue(value.ptr());
  if (truth < 0) throw nb::python_error{};
  return truth != 0;
}

/// The name of an attribute that ordinary calls read. It is made once and never freed.
class Attribute {
 public:
  explicit Attribute(const char* name)
      : name_(checked(PyUnicode_InternFromString(name)).release().ptr()) {}

  [[nodiscard]] nb::object of(nb::handle object) const {
    return checked(PyObject_GetAttr(object.ptr(), name_));
  }
  /// Returns the entry of this name in a dictionary, or null.
  [[nodiscard]] nb::handle in(nb::handle dictionary) const {
    return PyDict_GetItem(dictionary.ptr(), name_);
  }
  /// Calls the method of this name without arguments.
  [[nodiscard]] nb::object call(nb::handle object) const {
    return checked(PyObject_CallMethodNoArgs(object.ptr(), name_));
  }

 private:
  PyObject* name_;
};

/// A counted reference to a Python object that wraps a `T`. Copying or dropping it needs the GIL.
template <class T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(nb::object object) : object_(std::move(object)), value_(&nb::cast<T&>(object_)) {}

  template <class... Arguments>
  static Ref make(Arguments&&... arguments) {
    Ref result;
    result.object_ = nb::inst_alloc(nb::type<T>());
    result.value_ = new (nb::inst_ptr<T>(result.object_)) T{std::forward<Arguments>(arguments)...};
    nb::inst_mark_ready(result.object_);
    return result;
  }

  T& operator*() const noexcept { return *value_; }
  T* operator->() const noexcept { return value_; }
  explicit operator bool() const noexcept { return object_.is_valid(); }
  [[nodiscard]] const nb::object& object() const noexcept { return object_; }
  friend bool operator==(const Ref& a, const Ref& b) noexcept { return a.object_.is(b.object_); }

 private:
  nb::object object_;
  T* value_ = nullptr;
};

/// Holds something for Python whose destructor may wait for a stream, and lets other threads run
/// while it does.
template <class T>
class Owner {
 public:
  explicit Owner(T&& value) : value_(std::make_shared<T>(std::move(value))) {}
  Owner(Owner&&) noexcept = default;
  ~Owner() {
    if (!value_) return;
    const nb::gil_scoped_release release;
    value_.reset();
  }

  T& operator*() const noexcept { return *value_; }
  T* operator->() const noexcept { return value_.get(); }
  [[nodiscard]] std::shared_ptr<T> share() const noexcept { return value_; }

 private:
  std::shared_ptr<T> value_;
};

/// A variable that is never destroyed, for state that refers to Python objects or to a driver's.
/// Neither may be released once the interpreter has ended.
template <class T>
T& never_destroyed() {
  static T* const value = new T;
  return *value;
}

void bind_arrays(nb::module_& module);
void bind_batches(nb::module_& module);
void bind_copies(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_events(nb::module_& module);
void bind_gather(nb::module_& module);
void bind_indexed_plan(nb::module_& module);
void bind_options(nb::module_& module);
void bind_pending(nb::module_& module);
void bind_pools(nb::module_& module);
void bind_readers(nb::module_& module);
void bind_streams(nb::module_& module);
void bind_torch(nb::module_& module);
void bind_views(nb::module_& module);
void bind_waits(nb::module_& module);

}  // namespace core

/// Lets a bound function return a `Ref`, under the name of its class.
template <class T>
struct nanobind::detail::type_caster<core::Ref<T>> {
  NB_TYPE_CASTER(core::Ref<T>, make_caster<T>::Name)

  static handle from_cpp(const core::Ref<T>& ref, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return ref ? ref.object().inc_ref() : none().release();
  }
};
