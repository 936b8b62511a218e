// Batches, and copies by arrays of indices.
#include "core.hpp"

namespace core {
namespace {

using BatchPlan = Owner<nd::BatchPlan>;

void copy_batch(const nd::Batch& batch, const nd::Options& options, const Stream& stream,
                bool blocking) {
  blocking ? nd::copy_batch(batch, *stream, options)
           : nd::copy_batch_async(batch, *stream, options);
}

BatchPlan plan_batch(const nd::Batch& batch, const nd::Options& options) {
  const nb::gil_scoped_release release;
  return BatchPlan{nd::BatchPlan{batch, options}};
}

/// A side without indices has null for them, and at least one has some. `axis` is one of `dst`, and
/// of `src` if that has indices.
void copy_indexed(const nd::View& dst, const nd::View& src, const nd::View* dst_indices,
                  const nd::View* src_indices, int axis, const nd::Options& options,
                  const Stream& stream, bool blocking) {
  nd::Indices extents = dst.extents();
  extents[axis] = src_indices != nullptr ? src.extents()[axis] : dst_indices->size();
  const nd::View source = broadcast(src, extents);
  const auto raw = [](const nd::View* view) { return view != nullptr ? &view->raw() : nullptr; };
  nd::detail::copy_indexed(dst.raw(), raw(dst_indices), source.raw(), raw(src_indices), axis,
                           {&*stream, blocking}, options);
}

}  // namespace

void bind_lists(nb::module_& module) {
  nb::class_<nd::Batch>(module, "Batch")
      .def(nb::init<>())
      .def("add", [](nd::Batch& self, const nd::View& dst, const nd::View& src) {
        self.add(dst, broadcast(src, dst.extents()));
      });
  module.def("copy_batch", &copy_batch, WithoutGil{});

  nb::class_<BatchPlan>(module, "BatchPlan")
      .def("__init__",
           [](BatchPlan* self, const nd::Batch& batch, const nd::Options& options) {
             new (self) BatchPlan{plan_batch(batch, options)};
           })
      .def(
          "run",
          [](const BatchPlan& self, const Stream& stream, bool blocking) {
            blocking ? self->run(*stream) : self->run_async(*stream);
          },
          WithoutGil{})
      .def("explain", [](const BatchPlan& self) { return fields_of(self->explain()); });

  module.def("copy_indexed", &copy_indexed, nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), WithoutGil{});
}

}  // namespace core
