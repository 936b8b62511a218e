// ndcopy copies any N-dimensional strided array to any other, across host and GPU memory. This
// header includes the C++ interface, except for MPI, in-kernel copies, Eigen and Kokkos.
//
// The manual is in the folder `docs`, which is installed under share/doc/ndcopy. It starts with
// `docs/library.md`.
#pragma once

#include "ndcopy/access.hpp"
#include "ndcopy/batch.hpp"
#include "ndcopy/buffer.hpp"
#include "ndcopy/chunk_loop.hpp"
#include "ndcopy/compaction.hpp"
#include "ndcopy/copy.hpp"
#include "ndcopy/device.hpp"
#include "ndcopy/device_choice.hpp"
#include "ndcopy/dtype.hpp"
#include "ndcopy/error.hpp"
#include "ndcopy/field.hpp"
#include "ndcopy/gather.hpp"
#include "ndcopy/indexed_plan.hpp"
#include "ndcopy/indexing.hpp"
#include "ndcopy/options.hpp"
#include "ndcopy/pinned.hpp"
#include "ndcopy/plan.hpp"
#include "ndcopy/pool.hpp"
#include "ndcopy/scratch.hpp"
#include "ndcopy/stream.hpp"
#include "ndcopy/stream_pool.hpp"
#include "ndcopy/tracked.hpp"
#include "ndcopy/view.hpp"
#include "ndcopy/view_traits.hpp"
