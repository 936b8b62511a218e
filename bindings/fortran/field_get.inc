! The arguments that `ndcopy_field_get` has for every type of `array`.
type(ndcopy_field), intent(in) :: field
integer(c_int), intent(in) :: location, intent
type(ndcopy_stream), intent(in), optional :: stream
integer(c_int), intent(in), optional :: blocks(2)
type(ndcopy_access), intent(inout), optional :: access
integer(c_int), intent(out), optional :: stat
character(kind=c_char, len=*), intent(inout), optional :: errmsg
