// ndcopy copies any N-dimensional strided array to any other, across host and GPU memory.
#pragma once

#include "ndcopy/batch.hpp"
#include "ndcopy/buffer.hpp"
#include "ndcopy/copy.hpp"
#include "ndcopy/device.hpp"
#include "ndcopy/dtype.hpp"
#include "ndcopy/error.hpp"
#include "ndcopy/gather.hpp"
#include "ndcopy/indexing.hpp"
#include "ndcopy/options.hpp"
#include "ndcopy/pinned.hpp"
#include "ndcopy/plan.hpp"
#include "ndcopy/scratch.hpp"
#include "ndcopy/stream.hpp"
#include "ndcopy/view.hpp"
#include "ndcopy/view_traits.hpp"
