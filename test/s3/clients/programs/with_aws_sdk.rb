# Keeps files through the AWS SDK for Ruby, and prints what it saw as JSON. Arguments: ENDPOINT BUCKET
require "aws-sdk-s3"
require "json"
require "net/http"

endpoint, name = ARGV
bucket = Aws::S3::Resource.new(endpoint: endpoint, region: "us-east-1", force_path_style: true).bucket(name)

File.binwrite("up", Random.bytes(12 * 2**20))
draft = bucket.object("draft")
draft.upload_file("up", multipart_threshold: 5 * 2**20, metadata: { "owner" => "sales" })
video = bucket.object("videos/naïve 1+2.mp4")
draft.move_to(video)
video.download_file("down")

note = bucket.object("note.txt")
Net::HTTP.start(URI(endpoint).host, URI(endpoint).port, nil) do |http|
  http.put(URI(note.presigned_url(:put)).request_uri, "presigned").value
end

seen = {
  isEqual: File.binread("down") == File.binread("up"),
  metadata: video.metadata,
  note: note.get.body.read,
  keys: bucket.objects.map(&:key),
}
begin
  %w[second third].each { |key| bucket.object(key).upload_file("up") }
rescue Aws::S3::Errors::QuotaExceeded => error
  seen[:refusal] = error.message
end
bucket.objects.batch_delete!
puts JSON.generate(seen)
