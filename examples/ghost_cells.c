// Fills the ghost cells of a ring of boxes in one batch, and then sums some boxes into two bins.
#include <ndcopy/batch.h>
#include <ndcopy/gather.h>
#include <stdio.h>

enum { boxes = 8, width = 10 };
static double cells[boxes][width];
static double bins[2][width];

static ndcopy_view rows(const double* first, int64_t count, int64_t length) {
  return (ndcopy_view){.struct_size = sizeof(ndcopy_view),
                       .data = first,
                       .dtype = NDCOPY_F64,
                       .rank = 2,
                       .extents = {count, length},
                       .byte_strides = {sizeof cells[0], sizeof(double)}};
}

int main(void) {
  ndcopy_batch* batch = NULL;
  ndcopy_status status = ndcopy_batch_create(&batch);
  for (int box = 0; box < boxes && status == NDCOPY_OK; ++box) {
    cells[box][2] = box;
    const ndcopy_view ghosts = rows(&cells[box][width - 2], 1, 2);
    const ndcopy_view edge = rows(&cells[(box + 1) % boxes][2], 1, 2);
    status = ndcopy_batch_add(batch, &ghosts, &edge);
  }
  if (status == NDCOPY_OK) status = ndcopy_copy_batch(batch, NULL, NULL);
  ndcopy_batch_destroy(batch);

  const int32_t bin_of[] = {1, 0, 1};
  const ndcopy_view dst = rows(bins[0], 2, width), src = rows(cells[0], 3, width);
  const ndcopy_options add = {.struct_size = sizeof add, .beta = &(ndcopy_factor){.real = 1}};
  ndcopy_view indices;
  if (status == NDCOPY_OK)
    status = ndcopy_view_dense(&indices, bin_of, NDCOPY_I32, 1, src.extents, NDCOPY_ROW_MAJOR);
  if (status == NDCOPY_OK) status = ndcopy_scatter(&dst, &src, &indices, 0, NULL, &add);

  if (status != NDCOPY_OK) fprintf(stderr, "%s\n", ndcopy_error_message());
  return bins[0][width - 2] == 2 && bins[1][width - 2] == 1 + 3 ? 0 : 1;
}
