! The arguments that `ndcopy_chunk_get` has for every type of `array`.
type(ndcopy_chunk), intent(in) :: chunk
type(ndcopy_field), intent(in) :: field
integer(c_int), intent(out), optional :: stat
character(kind=c_char, len=*), intent(inout), optional :: errmsg
