"""Labels with PyAV and transformers: labels.py VIDEO LOOKS_CSV SIGLIP DINOV2 NAME...

It is given the fixations, and takes one view of each through both of scanpath's models.
"""

import sys
from typing import Any

import av
import pandas as pd
import torch
import transformers

SIGLIP_SIDE, DINO_SIDE = 224, 196


def main(video: str, looks: str, siglip_folder: str, dino_folder: str, *names: str) -> None:
    fixations = pd.read_csv(looks).query("0 <= x < 1 and 0 <= y < 1")
    waiting = list(zip((fixations.start + fixations.end) / 2, fixations.x, fixations.y, strict=True))
    siglip: Any = transformers.AutoModel.from_pretrained(siglip_folder)
    dino: Any = transformers.AutoModel.from_pretrained(dino_folder)
    tokenizer: Any = transformers.PreTrainedTokenizerFast
    tokens = tokenizer(tokenizer_file=f"{siglip_folder}/tokenizer.json", pad_token="<pad>")(
        list(names), padding="max_length", max_length=64, return_tensors="pt"
    )
    texts = siglip.text_model(tokens.input_ids).pooler_output
    container = av.open(video)
    container.streams.video[0].thread_type = "AUTO"
    for frame in container.decode(video=0):
        while waiting and waiting[0][0] <= frame.time:
            _, x, y = waiting.pop(0)
            side = frame.height * 2 // 3
            left = min(max(int(x * frame.width) - side // 2, 0), frame.width - side)
            top = min(max(int(y * frame.height) - side // 2, 0), frame.height - side)
            view = torch.from_numpy(frame.to_ndarray(format="rgb24")[top : top + side, left : left + side])
            pixels = view.permute(2, 0, 1)[None] / 127.5 - 1
            dino(torch.nn.functional.interpolate(pixels, DINO_SIDE, mode="area"))
            meaning = siglip.vision_model(torch.nn.functional.interpolate(pixels, SIGLIP_SIDE, mode="area"))
            print(names[int((texts @ meaning.pooler_output[0]).argmax())])


if __name__ == "__main__":
    with torch.inference_mode():
        main(*sys.argv[1:])
