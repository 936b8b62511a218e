#pragma once
namespace ndcopy {
extern __attribute__((visibility("default"))) long knob[16];
}
#define KNOB(i, usual) (ndcopy::knob[i] != 0 ? ndcopy::knob[i] : (usual))
