# ConvKB straight from TransE: the control that shows what an encoder adds.
defaults:
  - /stage/attention@_here_
  - _self_

name: convkb
end_to_end: false
stages:
  encoder: null
