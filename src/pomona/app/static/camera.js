// The browser's camera.

export class Camera {
  #video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });

  get on() {
    return Boolean(this.#video.srcObject);
  }

  async start() {
    const wish = { video: { facingMode: "environment", width: { ideal: 1280 } } };
    this.#video.srcObject = await navigator.mediaDevices.getUserMedia(wish).catch((error) => {
      throw new Error(`The camera could not be opened (${error.message}). Allow it for this page, and close other programs that use it.`);
    });
    await this.#video.play();
  }

  stop() {
    for (const track of this.#video.srcObject?.getTracks() ?? []) track.stop();
    this.#video.srcObject = null;
  }

  /** The newest frame, to draw and as a JPEG. */
  async frame() {
    const picture = new OffscreenCanvas(this.#video.videoWidth, this.#video.videoHeight);
    picture.getContext("2d").drawImage(this.#video, 0, 0);
    return { picture, file: await picture.convertToBlob({ type: "image/jpeg", quality: 0.92 }) };
  }
}
