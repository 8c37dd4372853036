<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="paddle2trt batch" tests="3" failures="1" errors="0" time="17.715">
    <testcase classname="paddle2trt" name="net-fp32" time="17.151">
      <properties>
        <property name="target" value="rtx" />
        <property name="agrees" value="true" />
        <property name="cached" value="false" />
      </properties>
      <system-out>out0: 12 of 12 detections matched, 0 extra; worst box error 0, worst score error 5.96e-08
out1: judged with out0</system-out>
    </testcase>
    <testcase classname="paddle2trt" name="net-fp16" time="0.672">
      <properties>
        <property name="target" value="rtx" />
        <property name="agrees" value="true" />
        <property name="cached" value="false" />
      </properties>
      <system-out>out0: 8 of 8 detections matched, 0 extra, 4 left out at the score cut-off; worst box error 0, worst score error 5.96e-08
out1: judged with out0</system-out>
    </testcase>
    <testcase classname="paddle2trt" name="broken" time="6.578">
      <properties>
        <property name="target" value="rtx" />
        <property name="agrees" value="none" />
        <property name="cached" value="false" />
      </properties>
      <failure type="bad-input" message="Cannot read /data/broken.onnx: Error parsing message with type 'onnx.ModelProto': Wire format was corrupt. Copy or convert it again.">Cannot read /data/broken.onnx: Error parsing message with type 'onnx.ModelProto': Wire format was corrupt. Copy or convert it again.</failure>
      <system-out>
error: Cannot read /data/broken.onnx: Error parsing message with type 'onnx.ModelProto': Wire format was corrupt. Copy or convert it again.
</system-out>
    </testcase>
  </testsuite>
</testsuites>